// What a run has seen so far. Its size does not grow with the number of cases. Threads may share one.
#pragma once

#include <fmt/core.h>

#include <map>
#include <mutex>
#include <span>

#include "common/basics/text.hpp"
#include "driver/results/results.hpp"
#include "driver/run/investigation.hpp"
#include "driver/run/pass_history.hpp"

namespace collcheck {

// The new failures of one target that share a signature.
struct FailureGroup {
  Target target;
  std::map<std::pair<std::uint64_t, std::size_t>, Failure> kept;  // the first few, by batch and position
  std::int64_t total = 0;
  bool settled = false;
  std::string regression;  // not empty: an entry covers them, but they are recorded here as passed
  std::size_t entry = 0;   // that one
  bool is_seen = false;
  std::optional<Finding> first_look;  // it stands for the group if the run ends before that is settled

  [[nodiscard]] const Fault& fault() const { return kept.begin()->second.fault; }

  [[nodiscard]] const Failure& smallest() const {
    return std::ranges::min_element(kept, is_smaller, [](const auto& each) { return each.second.c; })->second;
  }

  // Both are leaks of one kind, and the search has seen them in the same cases.
  [[nodiscard]] bool goes_with(const FailureGroup& other) const {
    const Kind kind = fault().signature.kind;
    const auto is_same_case = [](const auto& a, const auto& b) { return a.first == b.first; };
    return has(kind, KindFact::accumulates) && other.fault().signature.kind == kind &&
           target.name == other.target.name && regression.empty() && other.regression.empty() && total == other.total &&
           std::equal(kept.begin(), kept.end(), other.kept.begin(), other.kept.end(), is_same_case);
  }
};

class RunLog {
 public:
  RunLog(Results& results, const SuppressionSet& known, PassHistory& history)
      : results_(results), known_(known), history_(history) {}

  // `tally` is an index into the results' targets.
  void record(std::size_t tally_index, const Target& target, std::span<const Attributed> batch, std::uint64_t order) {
    const std::lock_guard lock(mutex_);
    Tally& tally = results_.targets[tally_index];
    for (std::size_t position = 0; position < batch.size(); ++position) {
      const auto& [c, verdict, of_binding] = batch[position];
      if (of_binding) {
        ++borrowed_cases_[of_binding->first.target.text()];
        record_faults(binding_of(target), of_binding->first, of_binding->second,
                      {stable_hash(target.name.text()) + order, position});
      }
      history_.note_outcome(c, verdict.passed(), order < first_undrawn_order);
      if (!verdict.refusal.empty()) {
        tally.count(verdict.refusal);
        continue;
      }
      ++(verdict.failed() ? tally.failed : tally.passed);
      record_faults(target, c, verdict, {order, position});
    }
  }

  // Counts the case for that entry, if it matches.
  void record_example(std::size_t entry, const Case& c, const Verdict& verdict) {
    const std::lock_guard lock(mutex_);
    results_.suppressions[entry].can_show = !verdict.refusal.is_unchecked;
    for (const Fault& fault : verdict.faults) {
      if (const std::optional<Match> match = known_.match_of(entry, c, fault.signature)) count_known(*match, c, fault);
    }
  }

  // The groups of that target, or of any, that have not been handed out yet.
  std::vector<FailureGroup*> take_groups(const TargetName* target) {
    const std::lock_guard lock(mutex_);
    const auto taken = std::stable_partition(waiting_.begin(), waiting_.end(), [&](const FailureGroup* group) {
      return target != nullptr && group->target.name != *target;
    });
    std::vector<FailureGroup*> groups(taken, waiting_.end());
    waiting_.erase(taken, waiting_.end());
    return groups;
  }

  void settle(FailureGroup& group, Investigation investigation) {
    const std::lock_guard lock(mutex_);
    group.settled = true;
    // Where none of a group's first failures comes to a finding, nothing speaks for the others.
    const std::int64_t unexplained = investigation.findings.empty() ? group.total - std::ssize(group.kept) : 0;
    group.kept.clear();
    for (Finding& finding : investigation.findings) {
      // A shipped record is from another machine, where a known fault that comes and goes may have spared the case.
      if (!finding.unsteady || finding.regression.empty() || !results_.suppressions[group.entry].is_shipped) continue;
      finding.regression.clear();
      finding.suppression = group.entry;
    }
    add(std::move(investigation.findings));
    Tally* tally = find_by(results_.targets, group.target.name, &Tally::target);
    if (tally == nullptr) return;
    // A case may belong to several groups.
    const auto withdraw = [&](std::int64_t cases) {
      cases = std::min(cases, tally->failed);
      tally->failed -= cases;
      return cases;
    };
    tally->passed += withdraw(investigation.only_slow);
    for (const Refusal& refusal : investigation.late_refusals) tally->count(refusal, withdraw(1));
    if (unexplained > 0)
      tally->count(unchecked("too many needed a second look; check them in shards"), withdraw(unexplained));
  }

  // The waiting groups that it has not seen before, but one of those that go together, each with its smallest failure.
  std::vector<std::pair<FailureGroup*, Failure>> take_unseen() {
    const std::lock_guard lock(mutex_);
    std::vector<std::pair<FailureGroup*, Failure>> unseen;
    for (FailureGroup* group : waiting_) {
      const auto stands_for_it = [&](const auto& other) { return group->goes_with(*other.first); };
      if (!std::exchange(group->is_seen, true) && std::ranges::none_of(unseen, stands_for_it))
        unseen.emplace_back(group, group->smallest());
    }
    return unseen;
  }

  // By the way of a user's entry, and the target. A shipped entry may well be steady on one machine.
  using UnsteadyWays = std::map<std::pair<const Way*, std::string>, ExcusedAsUnsteady>;
  [[nodiscard]] const UnsteadyWays& excused_as_unsteady() const { return excused_as_unsteady_; }

  void add(std::vector<Finding> findings) {
    const std::lock_guard lock(mutex_);
    std::ranges::move(findings, std::back_inserter(results_.findings));
  }

  [[nodiscard]] std::string progress() {
    const std::lock_guard lock(mutex_);
    std::int64_t cases = 0;
    std::size_t begun = 0;
    for (const Tally& tally : results_.targets) {
      cases += tally.cases();
      begun += static_cast<std::size_t>(tally.cases() > 0);
    }
    const auto open = std::ranges::count_if(groups_, [](const auto& group) { return !group.second.settled; });
    return fmt::format("target {} of {}, {}, {} new, {} known, {} to shrink", begun, results_.targets.size(),
                       plural(cases, "case"), results_.findings.size(), known_findings_.size(), open);
  }

  // One finding for each way of an entry that matched, and each target that it matched in.
  using KnownFindings = std::map<std::tuple<std::size_t, const Way*, bool, std::string>, Finding>;
  [[nodiscard]] KnownFindings& known_findings() { return known_findings_; }

  // Moves the findings into the results, in a fixed order. Groups that were never settled are reported as they are.
  void close() {
    for (const auto& [key, group] : groups_) {
      if (group.settled) continue;
      Finding& finding = results_.findings.emplace_back(group.first_look.value_or(
          Finding{.c = group.smallest().c, .fault = group.smallest().fault, .confirmed = false}));
      finding.seen = group.total;
      finding.regression = group.regression;
    }
    for (auto& [key, finding] : known_findings_) {
      const auto& [entry, way, is_by_inner_choice, target] = key;
      if (way->signature.kind != finding.kind()) finding.fault.signature = as_uninitialized(finding.fault.signature);
      finding.needs = is_by_inner_choice ? parse_conditions("inner_choice") : way->conditions;
      finding.has_sure_needs = !finding.needs->empty();
      results_.findings.push_back(std::move(finding));
    }
    put_in_order(results_.findings);
    for (Finding& finding : results_.findings) {
      const Tally* tally = find_by(results_.targets, finding.c.target, &Tally::target);
      finding.out_of =
          std::max(finding.seen, (tally == nullptr ? 0 : tally->cases()) + borrowed_cases_[finding.c.target.text()]);
    }
  }

 private:
  static constexpr std::size_t most_kept = 300;
  static constexpr std::size_t most_kept_with_earlier_cases = 16;

  // Merges findings that are the same, and sorts by target, kind and site.
  static void put_in_order(std::vector<Finding>& findings) {
    const auto key = [](const Finding& f) {
      return std::tuple(f.c.target.text(), f.fault.signature, f.suppression, case_line(f.c));
    };
    std::ranges::stable_sort(findings, {}, key);
    const auto is_same = [&](const Finding& a, const Finding& b) { return key(a) == key(b); };
    findings.erase(std::unique(findings.begin(), findings.end(), is_same), findings.end());
  }

  void record_faults(const Target& target, const Case& c, const Verdict& verdict,
                     std::pair<std::uint64_t, std::size_t> order) {
    std::shared_ptr<std::set<Signature>> shown;
    for (const Fault& fault : verdict.faults) {
      std::optional<Match> known = known_.match(c, fault.signature);
      if (!known && !verdict.earlier.cases.empty()) {
        Case sequence = c;
        sequence.earlier = {verdict.earlier.cases.back()};
        known = known_.match(sequence, fault.signature);
      }
      const std::string regression = known ? history_.contradiction(target, c, *known->way) : "";
      if (known && regression.empty()) {
        count_known(*known, c, fault);
        if (known->way->is_unsteady && !results_.suppressions[known->entry].is_shipped)
          excused_as_unsteady_.try_emplace({known->way, c.target.text()}, target, *known)
              .first->second.note({c, fault}, !history_.where_passed(target, c).empty());
        continue;
      }
      const auto [entry, is_new] = groups_.try_emplace({target.name.text(), fault.signature, regression});
      FailureGroup& group = entry->second;
      if (is_new) {
        group.target = target;
        group.regression = regression;
        if (known) group.entry = known->entry;
        waiting_.push_back(&group);
      }
      ++group.total;
      if (group.kept.size() >= most_kept && order > group.kept.rbegin()->first) continue;
      while (group.kept.contains(order)) order.second += UINT32_MAX;  // a binding hears from several targets
      if (!shown) {
        shown = std::make_shared<std::set<Signature>>();
        for (const Fault& other : verdict.faults) shown->insert(other.signature);
      }
      Failure& failure = group.kept[order] = {c, fault, {}, shown, verdict.had_long_limits};
      if (group.kept.size() <= most_kept_with_earlier_cases) failure.earlier = verdict.earlier;
      if (group.kept.size() > most_kept) group.kept.erase(std::prev(group.kept.end()));
    }
  }

  void count_known(const Match& match, const Case& c, const Fault& fault) {
    const std::lock_guard lock(mutex_);
    ++results_.suppressions[match.entry].matches;
    const auto [known, is_first] =
        known_findings_.try_emplace({match.entry, match.way, match.is_by_inner_choice, c.target.text()});
    Finding& finding = known->second;
    const std::int64_t seen = is_first ? 1 : finding.seen + 1;
    if (is_first || comes_first(c, finding.c)) finding = {c, fault};
    finding.seen = seen;
    finding.suppression = match.entry;
  }

  std::recursive_mutex mutex_;
  Results& results_;
  const SuppressionSet& known_;
  PassHistory& history_;
  std::map<std::tuple<std::string, Signature, std::string>, FailureGroup> groups_;
  std::vector<FailureGroup*> waiting_;
  KnownFindings known_findings_;
  UnsteadyWays excused_as_unsteady_;
  std::map<std::string, std::int64_t> borrowed_cases_;  // that a binding got from the algorithms behind it
};

}  // namespace collcheck
