// Keeps an entry that says `unsteady` from covering a fault that has come to show every time.
#pragma once

#include <optional>
#include <vector>

#include "driver/run/investigation.hpp"

namespace collcheck {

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

}  // namespace collcheck
