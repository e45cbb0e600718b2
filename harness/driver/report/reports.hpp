// The results in each format.
#pragma once

#include <string>
#include <vector>

#include "driver/report/cause_words.hpp"

namespace collcheck {

// The new causes, or with `show_known` all, and then the summary.
std::string text_report(const Results& results, bool show_known, Detail detail);
std::string json_report(const Results& results);
std::string junit_report(const Results& results);
std::string html_report(const Results& results);
std::string sarif_report(const Results& results);
std::string lcov_report(const Results& results);

std::string finding_text(const Results& results, const Finding& finding);

// Every site and pairing of a target, and whether they add up to "verified".
std::string paths_text(const Results& results, const TargetPaths& paths);

// Every allocation and free site was reached, and no case showed a fault.
bool is_verified(const Results& results, const TargetPaths& paths);

struct KnownFault {
  Way way;
  std::string reason;
};

struct TargetInfo {
  std::string name;
  std::vector<std::string> restrictions;
  std::vector<KnownFault> known_faults;
};

// A line a target. With `show_known`, each known fault follows on a line of its own.
std::string target_list_text(const std::vector<TargetInfo>& targets, bool show_known);
std::string json_target_list(const Results& results, const std::vector<TargetInfo>& targets);

}  // namespace collcheck
