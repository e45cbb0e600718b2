#pragma once

#include "driver/export/reproducer.hpp"

namespace collcheck {

// Where the program cannot do what collcheck does, a sentence or two each.
std::vector<std::string> caveats_of(const Reproducer& reproducer);

// The case, what collcheck finds, the commands and the caveats. Each finding has up to `details` lines of its
// message after the first. Below 0, even that is cut to the width of the file.
std::string opening_comment(const Reproducer& reproducer, int details);

}  // namespace collcheck
