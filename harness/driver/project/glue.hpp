// The source that a project file's statements become.
#pragma once

#include "driver/project/project.hpp"

namespace collcheck {

bool needs_glue(const Project& project);
bool is_glue_cxx(const Project& project);

// The symbol of the function with an entry's statements.
std::string glue_function(const UserEntry& entry);

// The symbol of the function that knows an entry's refusals; empty if it has none.
std::string refusals_function(const Project& project, const UserEntry& entry);

// The compiler's messages and the findings in it point to the project file's lines.
std::string glue_source(const Project& project);

// What the project's sources need to find and read their headers, besides its `cflags`.
std::vector<std::string> glue_flags(const Project& project);

}  // namespace collcheck
