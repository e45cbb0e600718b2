// The results in each format.
#pragma once

#include <string>
#include <vector>

#include "driver/results/results.hpp"
#include "driver/run/target.hpp"

namespace collcheck {

enum class Detail { brief, full };

// The new causes, or with `show_known` all, and then the summary.
std::string text_report(const Results& results, bool show_known, Detail detail);
std::string json_report(const Results& results);
std::string junit_report(const Results& results);
std::string html_report(const Results& results);
std::string sarif_report(const Results& results);
std::string lcov_report(const Results& results);

// For `list`, a line a target. With `show_known`, each known fault follows on a line of its own.
std::string target_list_text(const Results& results, const std::vector<Target>& targets, bool show_known);
std::string json_target_list(const Results& results, const std::vector<Target>& targets);

}  // namespace collcheck
