// The lines that end a text report.
#pragma once

#include <string>
#include <vector>

#include "driver/report/cause_words.hpp"

namespace collcheck {

// What was run, what was not checked, and last the verdict.
std::vector<std::string> summary_lines(const Results& results, Detail detail);

// "41 targets on SimGrid 3.32, seed 1: 40 clean. 139,892 cases in 58 s."
std::string overview_line(const Results& results);

// "1 new cause: a leak". It agrees with the exit status.
std::string verdict_line(const Results& results);

// "2 crash, 1 leak"
std::string kinds_text(const std::vector<Kind>& kinds);

}  // namespace collcheck
