// Experiments on one failing case that say more about its fault.
#include <fmt/core.h>

#include "common/model/layout.hpp"
#include "driver/explain/explain.hpp"
#include "driver/run/investigation.hpp"

namespace collcheck {
namespace {

// A case that merely runs out of time on a busy machine has not gone wrong in another way.
Verdict experiment(Checker& checker, const Target& target, const Case& c, const Fault& fault,
                   const RunOptions& options = {}) {
  Verdict verdict = checker.check_one(target, c, options);
  return verdict.timed_out() && !fault.symptom.timed_out ? checker.check_one(target, c, thorough(options)) : verdict;
}

bool has_changed(const Fault& fault, const Verdict& other) {
  const Fault* same = other.find(fault.signature);
  if (same != nullptr) return same->symptom.fingerprint != fault.symptom.fingerprint;
  // Any other fault that ends the case early also hides a leak.
  return !has(fault.signature.kind, KindFact::accumulates) || other.passed();
}

// A few cheap runs come first. A hang has been waited for with patience already.
void measure_steadiness(Checker& checker, const Target& target, Finding& finding) {
  const Fault& fault = finding.fault;
  if (fault.symptom.timed_out) return;
  const bool is_dear =
      target.engine->has_dear_processes() || fault.symptom.detector != Tool::native || !is_worth_tracing(finding.c);
  const int tries = is_dear ? 1 : target.name.family->is_users ? 10 : 2;
  int shown = 0;
  while (shown < tries && experiment(checker, target, finding.c, fault).find(fault.signature) != nullptr) ++shown;
  if (shown == tries) return;
  // Those real ranks were not fresh.
  const Showings so_far = target.engine->has_dear_processes() ? Showings() : Showings{shown, shown + 1};
  const Showings all = count_showings(checker, target, finding.c, fault.signature, so_far);
  if (all.shown < all.tries) finding.unsteady = all;
}

// Poisons the blocks of one allocation site at a time.
std::optional<Stack> site_read_unset(Checker& checker, const Target& target, const Finding& finding,
                                     std::uint8_t poison) {
  constexpr std::size_t most_sites = 16;
  std::set<Stack> tried;
  for (const TracedBlock& block : finding.trace.blocks) {
    if (tried.size() == most_sites || block.allocated.empty() || !tried.insert(block.allocated).second) continue;
    const RunOptions options{.repoisoned_site = block.allocated, .other_poison = poison};
    if (has_changed(finding.fault, experiment(checker, target, finding.c, finding.fault, options)))
      return block.allocated;
  }
  return std::nullopt;
}

void look_for_unset_memory(Checker& checker, const Target& target, Finding& finding) {
  Fault& fault = finding.fault;
  if (has(finding.kind(), KindFact::ignores_poison) || fault.symptom.detector != Tool::native) return;
  for (const Case& other : with_other_poisons(finding.c)) {
    const Verdict verdict = experiment(checker, target, other, fault);
    if (!has_changed(fault, verdict)) continue;
    // The control: only if each poison has the same effect again is it the poison that makes the difference.
    if (has_changed(fault, experiment(checker, target, finding.c, fault)) ||
        !has_changed(fault, experiment(checker, target, other, fault))) {
      fault.symptom.details.emplace_back(
          !target.engine->is_repeatable
              ? "it does not go wrong in the same way each time, so it may depend on timing"
              : "it does not go wrong in the same way each time, so it depends on more than the "
                "case; try --tool valgrind");
      return;
    }
    if (const std::optional<Stack> site = site_read_unset(checker, target, finding, other.poison)) {
      const std::vector<Frame> frames = checker.symbolizer().frames(checker.symbolizer().shown(*site));
      fault.places.insert(fault.places.begin(), {"the memory that is read unset is allocated", frames});
      fault.location = frames.front().location();
      fault.symptom.block =
          static_cast<int>(find_by(finding.trace.blocks, *site, &TracedBlock::allocated) - finding.trace.blocks.data());
    } else {
      fault.symptom.details.emplace_back(
          "no one block explains it, so a variable may be unset; --tool valgrind names it");
    }
    fault.symptom.details.push_back(fmt::format("with fresh memory set to {:02x} instead of {:02x}, {}", other.poison,
                                                finding.c.poison,
                                                verdict.passed() ? "the case passes" : "it goes wrong differently"));
    fault.signature = as_uninitialized(fault.signature);
    return;
  }
}

const Symptom* wrong_value_in(const Verdict& verdict) {
  const auto found =
      std::ranges::find_if(verdict.faults, [](const Fault& fault) { return fault.symptom.wrong_value.has_value(); });
  return found == verdict.faults.end() ? nullptr : &found->symptom;
}

std::string entry_location(Checker& checker, const Target& target) {
  if (!target.is_compiled) return "";
  const std::optional<Frame> start = checker.symbolizer().start_of(target.code.library, target.code.symbol);
  return start && !start->is_generated ? start->location() : "";
}

// The control: the first poison must give the first value again.
bool follows_poison(const Case& c, const std::vector<std::byte>& found, const ValueInRun& value_in) {
  Case other = c;
  other.poison = c.poison == 0 ? default_poison : 0;
  const auto changed = value_in(other);
  return changed && changed != found && value_in(c) == found && value_in(other) == changed;
}

Judgement judge_by_values(Checker& checker, const Target& target, const ResultPlace& place, const WrongValue& wrong) {
  const ValueInRun value_in = [&](const Case& variant) -> std::optional<std::vector<std::byte>> {
    const Verdict verdict = checker.check_one(target, variant);
    if (verdict.passed()) return std::vector<std::byte>();
    const Symptom* seen = wrong_value_in(verdict);
    if (seen == nullptr || seen->rank != place.former().rank) return std::nullopt;
    const WrongValue& value = *seen->wrong_value;
    const bool is_same_place = value.call == wrong.call && value.block == wrong.block && value.offset == wrong.offset;
    return is_same_place ? std::optional(value.found) : std::nullopt;
  };
  if (follows_poison(place.c(), wrong.found, value_in))
    return {Diagnosis::unset, fmt::format("{} comes from memory that nobody wrote", place.name())};
  const std::optional<Origins> origins = origins_by_values(place, wrong.found, value_in);
  return origins ? judge_origins(place, *origins) : Judgement();
}

}  // namespace

void measure_growth(Checker& checker, const Target& target, std::span<Finding> findings) {
  if (findings.empty() || !has(findings.front().kind(), KindFact::accumulates) || findings.front().c.fail) return;
  const Case& c = findings.front().c;
  const auto run = [&](const Case& larger) { return is_valid(larger) ? checker.check_one(target, larger) : Verdict(); };
  Case more_calls = c;
  more_calls.calls *= 3;
  append(more_calls.after, c.after);
  const Verdict of_more_calls = run(more_calls);
  Case more_comms = c;
  more_comms.comms += 2;
  std::optional<Verdict> of_more_comms;
  for (Finding& finding : findings) {
    Symptom& symptom = finding.fault.symptom;
    Retention retention = symptom.retention;
    if (retention == Retention::kept) {
      // A cache that is still filling has more after more calls too.
      Target lenient = target;
      lenient.allows_kept = true;
      const Verdict verdict = checker.check_one(lenient, c);
      if (const Fault* same = verdict.find(finding.fault.signature)) retention = same->symptom.retention;
    }
    if (retention != Retention::lost) {
      finding.growth = retention == Retention::kept               ? LeakGrowth::once
                       : retention == Retention::more_after_calls ? LeakGrowth::call
                                                                  : LeakGrowth::communicator;
      if (retention != Retention::kept || !target.name.family->is_users) continue;
      symptom.details.emplace_back(target.code.cleanup.empty()
                                       ? "if it is kept on purpose, release it in --cleanup SYMBOL or the project's "
                                         "`cleanup`, or add --allow-kept"
                                       : "the --cleanup function does not release it");
      continue;
    }
    const auto leaks_more = [&](const Verdict& larger) {
      const Fault* same = larger.find(finding.fault.signature);
      return same == nullptr ? std::nullopt : std::optional(same->symptom.leaked > symptom.leaked);
    };
    const std::optional<bool> with_calls = leaks_more(of_more_calls);
    // A rank makes no further call after an error, so the count tells nothing then.
    const bool ends_early =
        contains(of_more_calls.faults, Kind::error_return, [](const Fault& fault) { return fault.signature.kind; });
    if (with_calls == true) finding.growth = LeakGrowth::call;
    if (with_calls != false || ends_early) continue;
    if (!of_more_comms) of_more_comms = run(more_comms);
    if (const std::optional<bool> with_comms = leaks_more(*of_more_comms))
      finding.growth = *with_comms ? LeakGrowth::communicator : LeakGrowth::once;
  }
}

void name_inner_algorithms(Finding& finding) {
  std::vector<std::string>& details = finding.fault.symptom.details;
  for (const InnerChoice& choice : finding.c.inner)
    details.push_back(fmt::format("it takes simgrid/{0}/{1} behind the target's own calls of {0}",
                                  choice.collective->name, choice.algorithm));
}

Explanation explain_wrong_data(Checker& checker, const Target& target, const Case& c, const Fault& fault) {
  constexpr std::int64_t most_bytes = std::int64_t{64} << 20;
  if (fault.symptom.kind != Kind::wrong_result) return {};
  const std::optional<WrongValue>& wrong = fault.symptom.wrong_value;
  const std::int64_t bytes = wrong ? buffer_bytes(call_at(c, wrong->call), c.shape()) : 0;
  // A value tells where it is from only if no other is like it.
  const bool repeats_values = c.call.extreme_values || c.call.displs == Displacements::overlapping;
  if (!wrong || fault.symptom.is_of_op || bytes > most_bytes || c.call.huge || repeats_values || c.has_prelude() ||
      !is_worth_tracing(c))
    return {name_of(Diagnosis::unknown)};

  const ResultPlace place(c, fault.symptom.rank, wrong->call, wrong->block, wrong->offset);
  TracedExplanation traced;
  if (target.engine->gives_flow && bytes < std::int64_t{Flow::most_values}) {
    const Verdict verdict = checker.check_one(target, c, thorough({.trace = true, .flow = true}));
    // Only a run that has gone wrong in the same way speaks for this one.
    if (const Symptom* seen = wrong_value_in(verdict);
        seen != nullptr && seen->rank == fault.symptom.rank && seen->wrong_value == wrong)
      traced = explain_by_trace(verdict.trace.flow, place, wrong->found, checker.symbolizer(),
                                entry_location(checker, target));
  }
  const Judgement judgement = traced.judgement ? *traced.judgement : judge_by_values(checker, target, place, *wrong);
  traced.explanation.diagnosis = name_of(judgement.diagnosis);
  traced.explanation.summary = judgement.summary;
  return traced.explanation;
}

Showings count_showings(Checker& checker, const Target& target, const Case& c, const Signature& signature,
                        Showings so_far) {
  for (; so_far.tries < target.engine->fresh_tries; ++so_far.tries)
    so_far.shown += static_cast<int>(checker.check_one(target, c, thorough()).find(signature) != nullptr);
  return so_far;
}

std::vector<Case> with_other_poisons(const Case& c) {
  std::vector<Case> others;
  for (const std::uint8_t poison : poisons) {
    if (poison != c.poison) others.emplace_back(c).poison = poison;
  }
  return others;
}

bool is_worth_tracing(const Case& c) {
  constexpr int most_ranks = 72;
  constexpr int most_calls = 16;
  return c.world_size() <= most_ranks && std::int64_t{c.calls} * c.comms * c.rounds <= most_calls;
}

Finding explain(Checker& checker, const Target& target, const Case& c, const Fault& fault, Trace trace) {
  Finding finding{.c = c, .fault = fault, .trace = std::move(trace)};
  measure_steadiness(checker, target, finding);
  // Chance would pass for the outcome of an experiment.
  if (finding.unsteady) {
    if (fault.symptom.kind == Kind::wrong_result) finding.fault.explanation.diagnosis = name_of(Diagnosis::unknown);
    return finding;
  }
  if (fault.symptom.kind == Kind::wrong_result)
    finding.fault.explanation = explain_wrong_data(checker, target, c, fault);
  look_for_unset_memory(checker, target, finding);
  measure_growth(checker, target, std::span(&finding, 1));
  return finding;
}

std::optional<Finding> diagnose(Checker& checker, const Target& target, const Case& c, const Signature& signature) {
  Verdict verdict = checker.check_one(target, c, thorough({.trace = is_worth_tracing(c)}));
  const Fault* fault = verdict.find(signature);
  if (fault == nullptr) return std::nullopt;
  return explain(checker, target, c, *fault, std::move(verdict.trace));
}

}  // namespace collcheck
