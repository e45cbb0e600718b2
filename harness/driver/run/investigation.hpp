// From the failing cases that share a signature to findings: confirmed, shrunk, and told apart by what they need.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "common/keys/settings.hpp"
#include "driver/results/results.hpp"
#include "driver/run/checker.hpp"
#include "driver/shrink/needs.hpp"

namespace collcheck {

// Runs the case in a fresh process, and nothing comes of it unless that shows the fault. Then it finds out whether
// it is steady, whether unset memory is behind it, and how a leak grows.
std::optional<Finding> diagnose(Checker& checker, const Target& target, const Case& c, const Signature& signature);

// The same experiments, on a fault that a fresh process has just shown.
Finding explain(Checker& checker, const Target& target, const Case& c, const Fault& fault, Trace trace);

// How each leak grows. The findings have one case and one kind.
void measure_growth(Checker& checker, const Target& target, std::span<Finding> findings);

// For a shrunk finding, which has lost every choice that the fault does not need.
void name_inner_algorithms(Finding& finding);

// Diagnoses the first wrong element of a fault that the case shows, in at most eight more runs, and usually one. Empty
// for a fault that is no wrong result, and for an `uninitialized` that does not show as one.
Explanation explain_wrong_data(Checker& checker, const Target& target, const Case& c, const Fault& fault);

// Runs the case in fresh processes, and goes on counting from `so_far`.
Showings count_showings(Checker& checker, const Target& target, const Case& c, const Signature& signature,
                        Showings so_far);

// The case with each of the other poisons.
std::vector<Case> with_other_poisons(const Case& c);

// Tracing a case that is much larger would cost more than its picture is worth.
bool is_worth_tracing(const Case& c);

struct Failure {
  Case c;
  Fault fault;
  EarlierCases earlier;                                  // kept for a few failures only
  std::shared_ptr<const std::set<Signature>> seen_with;  // all that the case showed
  bool had_long_limits = false;

  [[nodiscard]] bool may_be_only_slow() const { return fault.symptom.timed_out && !had_long_limits; }
};

struct Investigation {
  std::vector<Finding> findings;
  std::int64_t only_slow = 0;          // cases that pass when given more time, or more runs to fill a pool
  std::vector<Refusal> late_refusals;  // of cases that ran out of time, and with more are unsupported
};

// `total` counts the failures that were not kept too. Shrinking stays within `settings` and outside `known`.
Investigation investigate(Checker& checker, const Target& target, const Settings& settings, const SuppressionSet& known,
                          std::vector<Failure> failures, std::int64_t total);

// The start of that, on one failure: it is shrunk and explained, but its needs stay unknown. Nothing comes of it unless
// a fresh process shows the fault.
std::optional<Finding> look_into(Checker& checker, const Target& target, const Settings& settings,
                                 const SuppressionSet& known, const Failure& failure);

// Of failures that a real library's own predefined ops explain: a finding for each pair of op and type, which is all
// that it needs.
Investigation investigate_ops(Checker& checker, const Target& target, const Settings& settings,
                              const std::vector<Failure>& failures);

// Of failures that an entry covers, but that `origin` records as passed. They are not shrunk, since a smaller case may
// be the known fault's.
Investigation investigate_regression(Checker& checker, const Target& target, std::vector<Failure> failures,
                                     std::int64_t total, const std::string& origin);

// Of the failures in one target that one unsteady way has covered, those that are worth running again.
struct ExcusedAsUnsteady {
  ExcusedAsUnsteady(Target of, Match by) : target(std::move(of)), match(by) {}

  void note(const Failure& failure, bool has_passed_before);

  Target target;
  Match match;
  std::vector<Failure> smallest;  // at most one
  std::vector<Failure> once_passed;
};

// Nothing, as long as the fault still comes and goes.
std::vector<Finding> investigate_if_steady(Checker& checker, const Settings& settings, const SuppressionSet& known,
                                           const ExcusedAsUnsteady& excused);

// Watches the checker while `lead` is investigated. If each of those cases has shown another signature exactly when it
// has shown the lead, then that one's investigation would ask the same questions, and get the same answers.
class Companions {
 public:
  Companions(Checker& checker, const Target& target, const SuppressionSet& known, Signature lead,
             std::vector<Signature> candidates);
  Companions(Companions&&) = delete;
  ~Companions();

  // A finding for each candidate that the lead's investigation speaks for.
  std::vector<Finding> findings_like(const Investigation& of_lead);

 private:
  void watch(const Case& c, const Verdict& verdict);

  Checker& checker_;
  const Target& target_;
  const SuppressionSet& known_;
  Signature lead_;
  std::vector<Signature> candidates_;
  std::map<Stack, Stack> releases_;  // where blocks were first seen to be freed, by where they were allocated
};

// The failures that one set of needs explains.
struct Cluster {
  Finding finding;
  Evidence evidence;
  Conditions needs;

  [[nodiscard]] bool covers(const Case& c) const { return hold_for_some_call(needs, c); }
  [[nodiscard]] Conditions qualities() const { return filtered(needs, is_quality); }
  void absorb(const Evidence& more);
};

using Clusters = std::vector<Cluster>;

// The one with the fewest needs that the case lacks. There must be one.
Cluster& nearest_cluster(Clusters& clusters, const Case& c);

// As a cluster of its own, unless another is set off alike or it covers that one's case.
void add_cluster(Clusters& clusters, Cluster cluster);

// One whose every failure another one explains is no fault of its own.
void drop_covered_clusters(Clusters& clusters);

// Where the site names the mistake, its clusters are only ways to set it off. The commonest stands for them.
void join_triggers(Clusters& clusters);

}  // namespace collcheck
