#pragma once

#include <string>
#include <vector>

#include "report/results.hpp"
#include "report/target_list.hpp"

namespace collcheck {

std::string json_report(const Results& results);
std::string json_target_list(const Results& results, const std::vector<TargetInfo>& targets);

}  // namespace collcheck
