// Entries whose `symbol` is a pattern.
#pragma once

#include "driver/project/project.hpp"

namespace collcheck {

// Replaces the project's patterns by an entry for each function of the shared objects that matches one, can be called
// as its collective and has no entry yet. Throws InputError for a pattern that no function fits.
void expand_patterns(Project& project, const std::vector<std::string>& libraries);

}  // namespace collcheck
