// Keeps an entry that says `unsteady` from covering a fault that has come to show every time.
#include <fmt/core.h>

#include "driver/run/investigation.hpp"

namespace collcheck {
namespace {

constexpr std::size_t most_once_passed = 8;

// Among thousands of cases, one that nearly always fails may have passed once by luck. Several hardly will have.
constexpr std::size_t enough_once_passed = 4;

// Ten times as many runs as it took to call the fault unsteady. One that does come and go ends them early.
bool shows_every_time(Checker& checker, const Target& target, const Failure& failure) {
  for (int left = 10 * target.engine->fresh_tries; left > 0; --left) {
    if (checker.check_one(target, failure.c).find(failure.fault.signature) == nullptr) return false;
  }
  return true;
}

// The entry's own case is the one that was seen to come and go.
std::vector<Failure> steady_failures(Checker& checker, const SuppressionSet& known, const ExcusedAsUnsteady& excused) {
  Failure first = excused.smallest.front();
  if (const std::optional<Case> example = known.entries()[excused.match.entry].example();
      example && example->target == first.c.target)
    first.c = *example;
  const std::optional<Match> match = known.match(first.c, first.fault.signature);
  if (match && match->way == excused.match.way && shows_every_time(checker, excused.target, first)) return {first};
  std::vector<Failure> steady;
  for (const Failure& failure : excused.once_passed) {
    if (shows_every_time(checker, excused.target, failure)) steady.push_back(failure);
    if (steady.size() == enough_once_passed) return steady;
  }
  return {};
}

}  // namespace

void ExcusedAsUnsteady::note(const Failure& failure, bool has_passed_before) {
  if (smallest.empty() || is_smaller(failure.c, smallest.front().c)) smallest = {failure};
  if (has_passed_before && once_passed.size() < most_once_passed) once_passed.push_back(failure);
}

std::vector<Finding> investigate_if_steady(Checker& checker, const Settings& settings, const SuppressionSet& known,
                                           const ExcusedAsUnsteady& excused) {
  const std::vector<Failure> steady = steady_failures(checker, known, excused);
  if (steady.empty()) return {};
  std::vector<Finding> findings =
      investigate(checker, excused.target, settings, {}, steady, std::ssize(steady)).findings;
  for (Finding& finding : findings) {
    finding.fault.symptom.details.push_back(
        fmt::format("it now shows every time, so the unsteady entry at {} does not cover it",
                    known.entries()[excused.match.entry].origin));
  }
  return findings;
}

}  // namespace collcheck
