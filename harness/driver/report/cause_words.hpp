// What all reports say of causes, and of what a target can be relied on for.
#pragma once

#include <string>
#include <vector>

#include "driver/results/results.hpp"

namespace collcheck {

struct TargetFindings {
  Tally tally;
  std::vector<const Finding*> findings;
};

// The targets that were run, and then any binding that was found at fault in front of one.
std::vector<TargetFindings> findings_by_target(const Results& results);

// "leak in f: rank 0 never frees 4 bytes"
std::string cause_summary(const Results& results, const Cause& cause);

// The finding's message and steps, with the source lines that matter, and what its case printed.
std::vector<std::string> account_of(const Finding& finding, const std::string& location);

// Its other kinds, places and targets, a line each.
std::vector<std::string> other_showings(const Results& results, const Cause& cause);

// "clean, apart from a type with gaps". Empty if the run cannot say.
std::string target_summary(const Results& results, const TargetFindings& target);

}  // namespace collcheck
