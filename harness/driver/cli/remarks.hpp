// What a report says besides its findings.
#pragma once

#include "driver/cli/options.hpp"

namespace collcheck {

// Notes what this command cannot see in these targets, however many of its cases pass.
void note_blind_spots(const Options& options, const std::vector<Target>& targets, Results& results);

// How to declare the limits of the user's code that look designed. The last remark is a block to paste.
void add_restriction_hints(const Project& project, Results& results);

}  // namespace collcheck
