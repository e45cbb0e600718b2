#include "driver/run/run_log.hpp"

#include <fmt/core.h>

#include "common/basics/random.hpp"
#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"
#include "common/keys/case_line.hpp"
#include "driver/shrink/simpler.hpp"

namespace collcheck {
namespace {

constexpr std::size_t most_kept = 300;
constexpr std::size_t most_kept_with_earlier_cases = 16;

// Merges findings that are the same, and sorts by target, kind and site.
void put_in_order(std::vector<Finding>& findings) {
  const auto key = [](const Finding& f) {
    return std::tuple(f.c.target.text(), f.fault.signature, f.suppression, case_line(f.c));
  };
  std::ranges::stable_sort(findings, {}, key);
  const auto is_same = [&](const Finding& a, const Finding& b) { return key(a) == key(b); };
  findings.erase(std::unique(findings.begin(), findings.end(), is_same), findings.end());
}

}  // namespace

bool FailureGroup::goes_with(const FailureGroup& other) const {
  const Kind kind = fault().signature.kind;
  const auto is_same_case = [](const auto& a, const auto& b) { return a.first == b.first; };
  return has(kind, KindFact::accumulates) && other.fault().signature.kind == kind && target.name == other.target.name &&
         regression.empty() && other.regression.empty() && total == other.total &&
         std::equal(kept.begin(), kept.end(), other.kept.begin(), other.kept.end(), is_same_case);
}

const Failure& FailureGroup::smallest() const {
  return std::ranges::min_element(kept, is_smaller, [](const auto& each) { return each.second.c; })->second;
}

void RunLog::count_known(const Match& match, const Case& c, const Fault& fault) {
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

void RunLog::record_example(std::size_t entry, const Case& c, const Verdict& verdict) {
  const std::lock_guard lock(mutex_);
  results_.suppressions[entry].can_show = !verdict.refusal.is_unchecked;
  for (const Fault& fault : verdict.faults) {
    if (const std::optional<Match> match = known_.match_of(entry, c, fault.signature)) count_known(*match, c, fault);
  }
}

void RunLog::record_faults(const Target& target, const Case& c, const Verdict& verdict,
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

void RunLog::record(std::size_t tally_index, const Target& target, std::span<const Attributed> batch,
                    std::uint64_t order) {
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

std::vector<FailureGroup*> RunLog::take_groups(const TargetName* target) {
  const std::lock_guard lock(mutex_);
  const auto taken = std::stable_partition(waiting_.begin(), waiting_.end(), [&](const FailureGroup* group) {
    return target != nullptr && group->target.name != *target;
  });
  std::vector<FailureGroup*> groups(taken, waiting_.end());
  waiting_.erase(taken, waiting_.end());
  return groups;
}

std::vector<std::pair<FailureGroup*, Failure>> RunLog::take_unseen() {
  const std::lock_guard lock(mutex_);
  std::vector<std::pair<FailureGroup*, Failure>> unseen;
  for (FailureGroup* group : waiting_) {
    if (!std::exchange(group->is_seen, true)) unseen.emplace_back(group, group->smallest());
  }
  return unseen;
}

void RunLog::settle(FailureGroup& group, Investigation investigation) {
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

void RunLog::add(std::vector<Finding> findings) {
  const std::lock_guard lock(mutex_);
  std::ranges::move(findings, std::back_inserter(results_.findings));
}

std::string RunLog::progress() {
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

void RunLog::close() {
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

}  // namespace collcheck
