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

enum class Detail { brief, full };

// The finding's message and steps, with the source lines that matter, and what its case printed. `location` is that of
// its cause.
std::vector<std::string> account_of(const Finding& finding, const std::string& location, Detail detail);

// "needs: a count of 0", and then "or: ..." for each alternative. In brief, only what is special and can be taken in.
std::vector<std::string> needs_lines(const std::vector<Conditions>& needs, Detail detail);

// "on plain ints; 412 of 3412 cases"
std::string cause_facts(const Results& results, const Cause& cause);

// Its other kinds, places and targets, a line each.
std::vector<std::string> other_showings(const Results& results, const Cause& cause);

// "clean, apart from a type with gaps". Empty if the run cannot say.
std::string target_summary(const Results& results, const TargetFindings& target);

}  // namespace collcheck
