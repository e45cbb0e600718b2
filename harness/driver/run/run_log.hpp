// What a run has seen so far. Its size does not grow with the number of cases. Threads may share one.
#pragma once

#include <map>
#include <mutex>
#include <span>

#include "driver/results/results.hpp"
#include "driver/run/investigation.hpp"
#include "driver/run/pass_history.hpp"
#include "driver/run/steadiness.hpp"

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
  [[nodiscard]] const Failure& smallest() const;

  // Both are leaks of one kind, and the search has seen them in the same cases.
  [[nodiscard]] bool goes_with(const FailureGroup& other) const;
};

class RunLog {
 public:
  RunLog(Results& results, const SuppressionSet& known, PassHistory& history)
      : results_(results), known_(known), history_(history) {}

  // `tally` is an index into the results' targets.
  void record(std::size_t tally, const Target& target, std::span<const Attributed> batch, std::uint64_t order);

  // Counts the case for that entry, if it matches.
  void record_example(std::size_t entry, const Case& c, const Verdict& verdict);

  // The groups of that target, or of any, that have not been handed out yet.
  std::vector<FailureGroup*> take_groups(const TargetName* target);
  void settle(FailureGroup& group, Investigation investigation);

  // The waiting groups that it has not returned before, each with its smallest failure so far.
  std::vector<std::pair<FailureGroup*, Failure>> take_unseen();

  // By the way of a user's entry, and the target. A shipped entry may well be steady on one machine.
  using UnsteadyWays = std::map<std::pair<const Way*, std::string>, ExcusedAsUnsteady>;
  [[nodiscard]] const UnsteadyWays& excused_as_unsteady() const { return excused_as_unsteady_; }
  void add(std::vector<Finding> findings);

  [[nodiscard]] std::string progress();

  // One finding for each way of an entry that matched, and each target that it matched in.
  using KnownFindings = std::map<std::tuple<std::size_t, const Way*, bool, std::string>, Finding>;
  [[nodiscard]] KnownFindings& known_findings() { return known_findings_; }

  // Moves the findings into the results, in a fixed order. Groups that were never settled are reported as they are.
  void close();

 private:
  void record_faults(const Target& target, const Case& c, const Verdict& verdict,
                     std::pair<std::uint64_t, std::size_t> order);
  void count_known(const Match& match, const Case& c, const Fault& fault);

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
