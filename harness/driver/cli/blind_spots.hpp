#pragma once

#include <vector>

#include "driver/cli/options.hpp"

namespace collcheck {

// Notes what this command cannot see in these targets, however many of its cases pass.
void note_blind_spots(const Options& options, const std::vector<Target>& targets, Results& results);

}  // namespace collcheck
