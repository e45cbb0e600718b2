// Given cases, each reported as it is in a fresh process.
#include <fmt/format.h>

#include "common/model/layout.hpp"
#include "driver/run/campaign.hpp"
#include "driver/run/investigation.hpp"

namespace collcheck {
namespace {

struct Outcome {
  bool ran = false;
  Refusal refusal;
  std::vector<Finding> findings;
};

// A read of unset memory may go well under one poison, so a small case only passes if it does under all.
std::vector<Case> further_poisons(const Case& c, std::int64_t repeat) {
  constexpr std::int64_t most_bytes = std::int64_t{64} << 20;
  const bool is_small = repeat == 1 && is_worth_tracing(c) && buffer_bytes(c.call, c.shape()) <= most_bytes;
  return is_small && c.poison == default_poison ? with_other_poisons(c) : std::vector<Case>();
}

Attributed check_under_every_poison(Checker& checker, const Target& target, const Case& c, const RunOptions& options) {
  Attributed result = checker.check_and_attribute(target, std::span(&c, 1), options).front();
  if (!result.verdict.passed() || result.of_binding) return result;
  for (const Case& other : further_poisons(c, options.repeat)) {
    // A launch for each is too dear, so real ranks stay in their job.
    Attributed again =
        checker.check_and_attribute(target, std::span(&other, 1), {.trace = true, .patient = true}).front();
    if (again.verdict.failed() || again.of_binding) return again;
  }
  return result;
}

// `seen` is what the line has shown in a shared process. That counts even if a fresh one does not show it again.
Outcome replay_one(const Replay& replay, Checker& checker, const Target& target, const Case& given,
                   const SuppressionSet& known, const std::optional<Attributed>& seen) {
  const RunOptions options =
      thorough({.repeat = replay.repeat, .trace = replay.repeat == 1 && is_worth_tracing(given)});
  Attributed result = check_under_every_poison(checker, target, given, options);
  if (seen && result.verdict.passed() && !result.of_binding) result = *seen;
  Outcome outcome{true, result.verdict.refusal, {}};
  const auto add = [&](const Target& owner, const Case& c, const Verdict& verdict) {
    for (const Fault& fault : verdict.faults) {
      const std::optional<Match> suppression = known.match(c, fault.signature);
      const bool has_history = suppression && replay.history != nullptr && c.target == target.name;
      const std::string regression = has_history ? replay.history->contradiction(target, c, *suppression->way) : "";
      if (has_history && suppression->way->is_unsteady) {
        ExcusedAsUnsteady excused(target, *suppression);
        excused.note({c, fault}, false);
        for (Finding& steady : investigate_if_steady(checker, {}, known, excused))
          outcome.findings.push_back(std::move(steady));
      }
      std::vector<Finding> findings;
      if (replay.find_needs && !suppression)
        findings = investigate(checker, owner, {}, known, {{c, fault, {}, {}, true}}, 1).findings;
      if (findings.empty() && replay.repeat > 1) {
        // A single round may not show it, and then the experiments on one would mislead.
        findings = {diagnose(checker, owner, c, fault.signature).value_or(Finding{c, fault})};
      } else if (findings.empty()) {
        findings = {explain(checker, owner, c, fault, verdict.trace)};
      }
      for (Finding& finding : findings) {
        finding.regression = regression;
        if (suppression && regression.empty()) finding.suppression = suppression->entry;
        outcome.findings.push_back(std::move(finding));
      }
    }
  };
  if (result.of_binding) add(binding_of(target), result.of_binding->first, result.of_binding->second);
  add(target, result.c, result.verdict);
  return outcome;
}

// Each simulated world starts afresh, except that SimGrid's shared scratch never shrinks.
bool may_share_a_process(const Target& target, const Case& c, std::int64_t repeat) {
  return target.engine->is_repeatable && repeat == 1 && c.earlier.empty() && c.scratch != ScratchMode::shared;
}

// How many of the cases, from the first on, pass in one process, and how the next one fails.
std::pair<std::size_t, std::optional<Attributed>> passing_in_a_row(Checker& checker, const Target& target,
                                                                   std::span<const Case* const> cases) {
  std::vector<Case> batch;
  std::vector<std::size_t> origins;
  for (std::size_t index = 0; index < cases.size(); ++index) {
    batch.push_back(*cases[index]);
    for (Case& other : further_poisons(*cases[index], 1)) batch.push_back(std::move(other));
    origins.resize(batch.size(), index);
  }
  const std::vector<Verdict> verdicts = checker.check(target, batch, {.patient = true});
  const auto other = std::ranges::find_if_not(verdicts, std::mem_fn(&Verdict::passed));
  if (other == verdicts.end()) return {cases.size(), {}};
  const auto position = static_cast<std::size_t>(other - verdicts.begin());
  return {origins[position], Attributed{batch[position], *other}};
}

// A process costs as much as ten small cases. So cases share one for as long as all pass, in batches that grow.
void replay_row(const Replay& replay, Checker& checker, const Target& target, std::span<const Case* const> cases,
                const SuppressionSet& known, std::vector<Outcome>& outcomes) {
  const auto outcome_of = [&](const Case* c) -> Outcome& { return outcomes[c - replay.cases.data()]; };
  const auto is_alone = [&](const Case* c) { return !may_share_a_process(target, *c, replay.repeat); };
  for (std::size_t batch = cases.size() > 1 ? 4 : 0; !cases.empty();) {
    const auto most = cases.first(std::min(batch, cases.size()));
    const std::span<const Case* const> shared(most.begin(), std::ranges::find_if(most, is_alone));
    const auto [passed, seen] = passing_in_a_row(checker, target, shared);
    for (const Case* c : cases.first(passed)) outcome_of(c).ran = true;
    cases = cases.subspan(passed);
    batch *= 4;
    if (passed > 0 && passed == shared.size()) continue;
    const Outcome& alone = outcome_of(cases.front()) = replay_one(replay, checker, target, *cases.front(), known, seen);
    cases = cases.subspan(1);
    batch = alone.findings.empty() ? 4 : 0;
  }
}

std::string record_outcome(Outcome& outcome, const Replay& replay, Tally& tally, Results& results) {
  std::set<std::string> kinds;
  for (Finding& finding : outcome.findings) {
    kinds.insert(name_of(finding.kind()));
    if (finding.suppression) ++results.suppressions[*finding.suppression].matches;
    results.findings.push_back(std::move(finding));
  }
  if (!kinds.empty()) {
    ++tally.failed;
    return fmt::to_string(fmt::join(kinds, ","));
  }
  if (outcome.refusal.empty()) {
    tally.passed += replay.repeat;
    return "pass";
  }
  tally.count(outcome.refusal);
  return "unsupported";
}

}  // namespace

std::vector<std::string> Replay::run(const ThreadPool& pool, const SuppressionSet& known, Results& results) const {
  const auto index_of = [&](const Case& c) {
    return static_cast<std::size_t>(find_by(targets, c.target, &Target::name) - targets.data());
  };
  std::vector<Outcome> outcomes(cases.size());
  std::vector<std::vector<const Case*>> by_target(targets.size());
  for (const Case& c : cases) by_target[index_of(c)].push_back(&c);
  // Short enough to keep every thread busy.
  const std::size_t longest_row =
      std::clamp<std::size_t>(cases.size() / 4 / static_cast<std::size_t>(pool.threads), 1, 256);
  std::vector<Task> tasks;
  for (std::size_t index = 0; index < targets.size(); ++index) {
    for (std::span<const Case* const> left = by_target[index]; !left.empty();) {
      const auto row = left.first(std::min(longest_row, left.size()));
      left = left.subspan(row.size());
      tasks.emplace_back(
          [&, index, row](Checker& checker) { replay_row(*this, checker, targets[index], row, known, outcomes); });
    }
  }
  results.breakdown = pool.work([&, next = tasks.begin()](bool /*all_idle*/) mutable {
    return next == tasks.end() ? Task() : std::move(*next++);
  });

  for (const Target& target : targets) {
    results.targets.push_back({.target = target.name, .named = true, .doubts = target.doubts});
    for (SuppressionUse& use : results.suppressions) use.in_scope |= use.entry.target() == target.name;
  }
  std::vector<std::string> words(cases.size());
  for (std::size_t index = 0; index < cases.size(); ++index) {
    Tally& tally = results.targets[index_of(cases[index])];
    if (outcomes[index].ran) words[index] = record_outcome(outcomes[index], *this, tally, results);
    if (!outcomes[index].ran && tally.doubts.empty()) tally.doubts.emplace_back("the run ended before its last case");
  }
  results.throw_if_never_begun();
  return words;
}

}  // namespace collcheck
