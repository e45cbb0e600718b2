#include "driver/run/checker.hpp"

#include <fmt/core.h>

namespace collcheck {
namespace {

Case on_binding(Case c) {
  c.target = c.target.binding();
  c.inner.clear();
  c.words.erase("selector");
  c.earlier.clear();
  c.entry = Entry::binding;
  return c;
}

// A leak has its own site, so only the same leak explains it. Otherwise a new leak would send its case on to runs that
// it never had while it passed, and the old faults that those meet would seem new.
// The binding's own wait and test calls may lose any request, though.
bool may_explain(const Verdict& of_binding, const Attributed& whole) {
  return of_binding.failed() && std::ranges::any_of(whole.verdict.faults, [&](const Fault& fault) {
           const Kind kind = fault.signature.kind;
           return !has(kind, KindFact::accumulates) || of_binding.find(fault.signature) != nullptr ||
                  (kind == Kind::handle_leak && whole.c.complete != Completion::wait);
         });
}

template <class Predicate>
bool has_call(const Case& c, Predicate holds) {
  return holds(c.call) || std::ranges::any_of(c.after, holds);
}

const char* lacking_in_simgrid(const Target& target, const Case& c) {
  if (c.buffers == Placement::bottom && target.has_prebuilt_code) return "MPI_BOTTOM that prebuilt code can add to";
  if (c.call.operation->is_neighbourhood()) return "neighbourhood collectives";
  if (c.intercomm) return "intercommunicators";
  if (c.call.huge && (c.call.reach != Reach::offset || !c.target.family->is_loaded()))
    return "room for totals of 2^31 bytes";
  return has_call(c, std::mem_fn(&Call::large_count)) ? "large-count functions" : nullptr;
}

}  // namespace

Target binding_of(const Target& target) { return {target.name.binding()}; }

std::string restriction_broken_by(const Target& target, const Case& c) {
  for (const Restriction& restriction : target.restrictions) {
    if (!hold_for_every_call(restriction.conditions, c)) return restriction.phrase();
  }
  return "";
}

Refusal why_out_of_reach(const Target& target, const Case& c) {
  if (!target.obstacle.empty()) return unchecked(target.obstacle);
  for (const Case& before : c.earlier) {
    if (Refusal why = why_out_of_reach(target, before); !why.empty()) return why;
  }
  if (!target.engine->has_whole_mpi) {
    const char* lacking = lacking_in_simgrid(target, c);
    return lacking == nullptr ? Refusal() : beyond_simulator(fmt::format("SimGrid has no {}", lacking));
  }
  if (c.send == SendMode::sync && !c.target.family->takes_sync_sends)
    return unchecked("a real library chooses its own send mode");
  const auto has_other_signature = [&](const Call& call) {
    return call.operation == target.name.operation && call.large_count != target.has_large_counts;
  };
  if (target.name.family->is_users && has_call(c, has_other_signature))
    return outside_contract("one function cannot take both int and MPI_Count");
  if (c.intercomm ? target.name.serves_intercomms() : target.name.serves_intracomms()) return {};
  return outside_contract(c.intercomm ? "the algorithm is not for intercommunicators"
                                      : "the algorithm is only for intercommunicators");
}

Engine& Checker::engine_for(const Target& target) {
  std::unique_ptr<Engine>& engine = engines_[target.name.family];
  if (!engine) engine = make_engine_(target);
  return *engine;
}

bool Checker::uses_tmp_buffers(const Target& target) {
  if (!target.name.family->is_loaded()) return true;
  const CodeFile& file = symbolizer_.file(target.code.library);
  return file.imports("smpi_get_tmp_sendbuffer") || file.imports("smpi_get_tmp_recvbuffer");
}

std::vector<Observation> Checker::observe(const Target& target, std::span<const Case> cases, RunOptions options) {
  Engine& engine = engine_for(target);
  const auto is_shared = [](const Case& c) { return c.scratch == ScratchMode::shared; };
  if (std::ranges::none_of(cases, is_shared) || !uses_tmp_buffers(target))
    return engine.run(cases, target.code, options);

  options.trace = true;
  std::vector<Observation> observations = engine.run(cases, target.code, options);
  const TraceOf trace_of = [&](const Case& c) {
    return engine.run(std::span(&c, 1), target.code, {.trace = true}).front().trace;
  };
  for (std::size_t index = 0; index < observations.size(); ++index) {
    Observation& seen = observations[index];
    if (!is_shared(cases[index]) || !seen.symptoms.empty() || !seen.refusal.empty()) continue;
    seen.symptoms = find_unshared_scratch(cases[index], seen.trace, trace_of);
    // The binding's copy of in-place data is one such block.
    seen.binding_involved = target.name.family->has_binding && cases[index].entry == Entry::binding;
    // The engine cannot stop at this kind by itself.
    if (!seen.symptoms.empty() && options.stop_at == Kind::unshared_scratch) observations.resize(index + 1);
  }
  return observations;
}

Observation Checker::observe_one(const Target& target, const Case& c, const RunOptions& options) {
  return std::move(observe(target, std::span(&c, 1), options).front());
}

// A leak takes dozens of runs to tell from a pool. So cases get the brief test, which will do for a site that has
// leaked in several. Growth anywhere else is followed further.
void Checker::follow_new_growth(const Target& target, const Case& c, RunOptions options, Observation& seen) {
  const auto is_growth = [&](const Symptom& s) { return s.kind == Kind::leak && !s.places.empty() && !c.fail; };
  const auto cases_at = [&](const Symptom& s) -> int& {
    return leaks_[{c.call.operation.name(), c.comms == 1, s.places.front().stack}];
  };
  if (std::ranges::none_of(seen.symptoms, [&](const Symptom& s) { return is_growth(s) && cases_at(s) < 2; })) return;
  std::erase_if(seen.symptoms, is_growth);
  options.fresh = false;
  std::set<int*> counts;
  for (const Symptom& symptom : observe_one(target, c, options).symptoms) {
    if (is_growth(seen.symptoms.emplace_back(symptom))) counts.insert(&cases_at(symptom));
  }
  for (int* count : counts) ++*count;
}

// A real library may fail by itself, before any collective is called or in one that loaded code calls. What goes away
// when plain collectives stand in for the library's is not the fault of that code.
void Checker::forgive_library(const Target& target, const Case& c, RunOptions options, Observation& seen) {
  const auto has_failed = [&] { return !seen.symptoms.empty() && !seen.has_injected; };
  const bool was_fresh = (options.fresh && seen.cases_before == 0) || !c.earlier.empty();
  options.stop_at.reset();
  // An earlier case may have done the damage.
  if (has_failed() && !seen.has_called && !was_fresh) seen = observe_one(target, c, options = thorough(options));
  if (!has_failed()) return;
  if (!seen.has_called) {
    seen = {
        {},
        outside_contract("the library fails before any collective is called: a rank " + seen.symptoms.front().what)};
    return;
  }
  // The stand-ins wait, and send on the caller's communicator.
  const auto shows = [](const Observation& run, Kind kind) { return contains(run.symptoms, kind, &Symptom::kind); };
  if (!target.name.family->is_loaded() || !seen.refusal.empty() || shows(seen, Kind::not_local) ||
      shows(seen, Kind::stray_message))
    return;
  if (std::ranges::all_of(seen.symptoms, [](const Symptom& s) { return has(s.kind, KindFact::stands_alone); })) return;
  options.patient = options.fresh = false;
  const auto run_again = [&](Traffic traffic, bool plain_collectives) {
    Case again = c;
    again.earlier.clear();
    again.traffic = traffic;
    options.plain_collectives = plain_collectives;
    return observe_one(target, again, options);
  };
  const Observation plain = run_again(Traffic::none, true);
  const auto has_gone = [&](const Symptom& symptom) { return !shows(plain, symptom.kind); };
  if (!std::ranges::all_of(seen.symptoms, has_gone)) std::erase_if(seen.symptoms, has_gone);
  // A failure that depends on the code's statics, or on chance, may have gone by itself.
  if (plain.symptoms.empty() && !plain.refusal.empty() && !run_again(c.traffic, false).symptoms.empty())
    seen = {{}, plain.refusal};
}

// Errors are fatal by default, so code may ignore return codes. It then goes on with what the failed call has not set,
// and anything may follow. So the call is made after all, once with an error for its result and once without. Code that
// goes on in the same way both times answers only for what those runs show too.
void Checker::forgive_ignored_error(const Target& target, const Case& c, Verdict& verdict) {
  const auto run = [&](FailedCall mode) {
    return judge(target.name, observe_one(target, c, {.trace = true, .failed_call = mode}), symbolizer_);
  };
  const Verdict told = run(FailedCall::works_but_reports_error);
  if (!told.refusal.empty() || told.trace.steps_after_failure != run(FailedCall::works).trace.steps_after_failure)
    return;
  std::erase_if(verdict.faults, [&](const Fault& fault) { return told.find(fault.signature) == nullptr; });
  if (!verdict.failed())
    verdict.refusal = outside_contract("the code ignores the result of the call that fails, as MPI allows");
}

std::vector<Verdict> Checker::check(const Target& target, std::span<const Case> cases, const RunOptions& options) {
  std::vector<Verdict> verdicts(cases.size());
  std::vector<Case> allowed;
  std::vector<std::size_t> positions;
  for (std::size_t position = 0; position < cases.size(); ++position) {
    const std::string broken = restriction_broken_by(target, cases[position]);
    verdicts[position].refusal = broken.empty() ? why_out_of_reach(target, cases[position]) : outside_contract(broken);
    if (verdicts[position].refusal.empty()) positions.push_back(position);
  }
  if (positions.empty()) return verdicts;
  const bool runs_all = positions.size() == cases.size();
  if (!runs_all) allowed = transformed(positions, [&](std::size_t position) { return cases[position]; });
  const std::span<const Case> ran = runs_all ? cases : allowed;
  RunOptions at_first = options;
  if (target.name.family->is_real_library && options.growth == GrowthTest::usual) at_first.growth = GrowthTest::brief;
  std::vector<Observation> observations = observe(target, ran, at_first);
  std::shared_ptr<const std::vector<Case>> batch;
  for (std::size_t index = 0; index < observations.size(); ++index) {
    if (at_first.growth != options.growth) follow_new_growth(target, ran[index], options, observations[index]);
    growth_.settle(
        target, ran[index], options.growth == GrowthTest::whole,
        [&](const Case& longer, const RunOptions& how) {
          const std::string broken = restriction_broken_by(target, longer);
          return broken.empty() ? observe_one(target, longer, how) : Observation{{}, outside_contract(broken)};
        },
        observations[index].symptoms);
    if (target.engine->has_stand_ins) forgive_library(target, ran[index], at_first, observations[index]);
    const bool has_ended_job = observations[index].has_ended_job;
    const std::size_t before = std::min(index, observations[index].cases_before);
    Verdict& verdict = verdicts[positions[index]] = judge(target.name, std::move(observations[index]), symbolizer_);
    verdict.had_long_limits = options.has_long_limits();
    verdict.was_costly = verdict.timed_out() ||
                         (verdict.failed() && has_ended_job && target.name.family->is_loaded() && !ran[index].fail);
    const std::optional<Injection>& fail = ran[index].fail;
    if (fail && fail->of != Injection::Of::allocation && !options.only_coverage && !verdict.passed() &&
        target.engine->fails_communications)
      forgive_ignored_error(target, ran[index], verdict);

    // Such a case is run, since handing a call on can go wrong too. But its passing says nothing of the component.
    if (verdict.passed() && !hold_for_every_call(target.to_keep, ran[index]))
      verdict = {outside_contract(fmt::format("{} hands the call to another component, unless it has {}",
                                              target.name.algorithm, conditions_phrase(target.to_keep)))};
    if (on_verdict) on_verdict(ran[index], verdict);
    if (!verdict.failed() || before == 0) continue;
    if (!batch) batch = std::make_shared<std::vector<Case>>(ran.begin(), ran.end());
    verdict.earlier = {batch, std::span(*batch).subspan(index - before, before)};
  }
  if (observations.size() < positions.size()) verdicts.resize(positions[observations.size()]);
  return verdicts;
}

Verdict Checker::check_one(const Target& target, const Case& c, const RunOptions& options) {
  return std::move(check(target, std::span(&c, 1), options).front());
}

std::vector<Attributed> Checker::check_and_attribute(const Target& target, std::span<const Case> cases,
                                                     const RunOptions& options) {
  std::vector<Attributed> results;
  for (Verdict& verdict : check(target, cases, options)) results.push_back({cases[results.size()], std::move(verdict)});
  std::vector<Attributed*> suspects;
  for (Attributed& result : results) {
    // The wait and test calls are the binding's too.
    const bool has_binding =
        result.verdict.binding_involved || (target.name.family->has_binding && result.c.complete != Completion::wait);
    if (result.verdict.failed() && has_binding && !target.name.is_binding()) suspects.push_back(&result);
  }

  // Each of these must get its verdict.
  RunOptions to_the_end = options;
  to_the_end.patient = false;
  const std::vector<Case> alone = transformed(suspects, [](const Attributed* each) { return on_binding(each->c); });
  for (std::size_t index = 0; Verdict & verdict : check(binding_of(target), alone, to_the_end)) {
    if (may_explain(verdict, *suspects[index])) suspects[index]->of_binding = {alone[index], std::move(verdict)};
    ++index;
  }
  std::erase_if(suspects, [](const Attributed* each) { return !each->of_binding; });
  for (Attributed* each : suspects)
    std::tie(each->c.entry, each->c.complete) = std::pair(Entry::direct, Completion::wait);
  for (auto each = suspects.begin();
       Verdict & verdict : check(target, transformed(suspects, &Attributed::c), to_the_end))
    (*each++)->verdict = std::move(verdict);
  return results;
}

}  // namespace collcheck
