#include "driver/run/pass_history.hpp"

#include <fmt/core.h>

#include "common/basics/errors.hpp"
#include "driver/shrink/triggers.hpp"

namespace collcheck {
namespace {

constexpr std::size_t most_others = 5000;

std::uint32_t hash_of_first(const std::vector<std::uint64_t>& hashes, std::size_t count) {
  std::uint64_t all = 0;
  for (std::size_t index = 0; index < std::min(count, hashes.size()); ++index)
    all = Random({all, hashes[index]}).next();
  return static_cast<std::uint32_t>(all);
}

bool is_true_to(const PassRecord& record, const std::vector<std::uint64_t>& hashes) {
  return hashes.size() >= record.passed.size() && hash_of_first(hashes, record.passed.size()) == record.draws;
}

// Such a fault comes and goes with more than the case.
bool may_spare_a_case(const Way& way) {
  return way.is_unsteady || contains(way.conditions, Condition::parse("earlier_cases"));
}

}  // namespace

CaseSeries PassHistory::series_of(const Target& target) const {
  CaseSeries series = series_;
  series.engine = target.engine;
  return series;
}

std::vector<std::uint64_t> PassHistory::hashes_of(const Target& target, const CaseSeries& series,
                                                  std::size_t count) const {
  std::vector<std::uint64_t> hashes;
  try {
    cases_of_(target, series, count, [&](const Case& c) { hashes.push_back(stable_hash(case_line(c))); });
  } catch (const InputError&) {
    hashes.clear();  // so that no record is true to them
  }
  return hashes;
}

PassHistory::Recorded& PassHistory::recorded_for(const Target& target) {
  const auto [entry, is_new] = recorded_.try_emplace(target.name.text());
  Recorded& recorded = entry->second;
  if (!is_new) return recorded;
  const CaseSeries own = series_of(target);
  std::vector<CaseSeries> loaded;
  for (const PassRecord& record : results_.pass_records) {
    const CaseSeries& series = record.series;
    if (record.target != target.name || series.engine != own.engine || series.tool != own.tool ||
        (!is_any_seed_ && series.seed != own.seed))
      continue;
    // The user's files come first, and may have accepted a change.
    if (record.is_shipped && contains(loaded, series)) continue;
    loaded.push_back(series);
    const std::vector<std::uint64_t> hashes = hashes_of(target, series, record.passed.size());
    const bool is_true = is_true_to(record, hashes);
    recorded.fits |= is_true && series == own;
    // A shipped record does not claim to serve every --set.
    if (series == own || (recorded.misfit == nullptr && !record.is_shipped)) recorded.misfit = &record;
    for (const std::uint32_t hash : record.others) recorded.origins_of_others.emplace(hash, &record.origin);
    for (std::size_t index = 0; is_true && index < hashes.size(); ++index) {
      if (record.passed[index]) recorded.origins.emplace(hashes[index], &record.origin);
    }
  }
  return recorded;
}

std::string PassHistory::where_passed(const Target& target, const Case& c) {
  const std::lock_guard lock(mutex_);
  const Recorded& recorded = recorded_for(target);
  if (recorded.origins.empty() && recorded.origins_of_others.empty()) return "";
  const std::uint64_t hash = stable_hash(case_line(c));
  if (recorded.origins.contains(hash)) return *recorded.origins.at(hash);
  const auto other = recorded.origins_of_others.find(static_cast<std::uint32_t>(hash));
  return other == recorded.origins_of_others.end() ? "" : *other->second;
}

std::string PassHistory::contradiction(const Target& target, const Case& c, const Way& way) {
  std::string origin = may_spare_a_case(way) ? "" : where_passed(target, c);
  const std::lock_guard lock(mutex_);
  recorded_for(target).has_known_fault = true;
  return origin;
}

std::string PassHistory::why_unfit(const Target& target) {
  if (stride_ > 0 || (!target.named && !recorded_.contains(target.name.text()))) return "";
  const Recorded& recorded = recorded_for(target);
  if (recorded.fits) return "";
  const PassRecord* misfit = recorded.misfit;
  const bool is_stale = misfit != nullptr && misfit->series == series_of(target);
  if (is_stale || (misfit != nullptr && recorded.has_known_fault)) {
    return fmt::format(
        "the record of passed cases at {} is of other cases than this run's, {}, so a known fault could spread unseen; "
        "record these with --write-suppressions",
        misfit->origin, is_stale ? "as after a new restriction or parameter value" : "since its --set differs");
  }
  if (recorded.has_known_fault) {
    results_.note_unchecked(
        "whether a known fault has spread to more cases: the suppressions do not say which of these "
        "cases passed (--write-suppressions records that)",
        "whether a known fault has spread");
  }
  return "";
}

void PassHistory::note_outcome(const Case& c, bool passed, bool is_of_series) {
  if (stride_ == 0) return;
  const std::lock_guard lock(mutex_);
  const std::string target = c.target.text();
  // Batches end out of order.
  if (outcomes_[target].size() > 5 * PassRecord::most_cases) return;
  if (is_of_series) ++cases_run_[target];
  if (!is_of_series && others_[target].size() < most_others) others_[target].push_back(c);
  outcomes_[target].try_emplace(stable_hash(case_line(c)), true).first->second &= passed;
}

void PassHistory::write(const Target& target) {
  const auto& outcomes = outcomes_[target.name.text()];
  const auto is_its = [&](const Finding& finding) { return finding.c.target == target.name; };
  std::vector<PassRecord>& records = results_.pass_records;
  PassRecord fresh{target.name, series_of(target)};
  const auto old = std::ranges::find_if(records, [&](const PassRecord& record) {
    return record.target == fresh.target && record.series == fresh.series;
  });
  // In SimGrid, the entries of one target may come to cover another.
  const bool may_be_covered = target.name.family->has_binding || std::ranges::any_of(results_.findings, is_its);
  if (outcomes.empty() || (old == records.end() && !may_be_covered)) return;

  const std::size_t reach =
      std::max<std::size_t>(cases_run_[target.name.text()] * stride_, old == records.end() ? 0 : old->passed.size());
  const std::vector<std::uint64_t> hashes = hashes_of(target, fresh.series, std::min(reach, PassRecord::most_cases));
  if (old != records.end() && is_true_to(*old, hashes)) fresh.passed = old->passed;
  fresh.passed.resize(hashes.size());
  for (std::size_t index = 0; index < hashes.size(); ++index) {
    if (const auto outcome = outcomes.find(hashes[index]); outcome != outcomes.end())
      fresh.passed[index] = outcome->second;
  }
  fresh.draws = hash_of_first(hashes, hashes.size());
  // Only a case that meets an entry's conditions could fail unseen. A shard adds to what the others have recorded.
  if (old != records.end() && (stride_ > 1 || others_[target.name.text()].empty())) fresh.others = old->others;
  const std::set<std::uint64_t> of_series(hashes.begin(), hashes.end());
  for (const Case& c : others_[target.name.text()]) {
    const auto could_hide_it = [&](const Finding& finding) {
      const auto is_met = [&](const Trigger& other) { return hold_for_some_call(other.needs, c); };
      return is_its(finding) && (hold_for_some_call(triggers_in(finding.needs.value_or(Conditions())), c) ||
                                 std::ranges::any_of(finding.other_triggers, is_met));
    };
    const std::uint64_t hash = stable_hash(case_line(c));
    fresh.others.erase(static_cast<std::uint32_t>(hash));
    if (outcomes.at(hash) && !of_series.contains(hash) && std::ranges::any_of(results_.findings, could_hide_it))
      fresh.others.insert(static_cast<std::uint32_t>(hash));
  }
  recorded_.clear();
  if (old != records.end()) records.erase(old);
  if (!fresh.passed.empty()) records.push_back(std::move(fresh));
}

}  // namespace collcheck
