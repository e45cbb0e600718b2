#pragma once

#include "driver/project/project.hpp"
#include "driver/results/results.hpp"

namespace collcheck {

// How to declare the limits of the user's code that look designed. The last remark is a block to paste.
std::vector<std::string> restriction_hints(const Results& results, const Project& project);

}  // namespace collcheck
