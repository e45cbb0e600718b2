// From the failing cases that share a signature to findings: confirmed, shrunk, and told apart by what they need.
#pragma once

#include <memory>
#include <set>
#include <vector>

#include "common/keys/settings.hpp"
#include "driver/results/results.hpp"
#include "driver/run/checker.hpp"

namespace collcheck {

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

}  // namespace collcheck
