// Where the code that collcheck builds may differ from the project's own. Each such doubt keeps a run from exit 0.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "driver/project/project.hpp"

namespace collcheck {

// Takes the flags that Clang cannot follow out of the sources, and returns a doubt for each.
std::vector<std::string> drop_unfollowed_flags(const std::string& clang, std::vector<SourceFile>& sources);

// A file may be listed several times. Of its objects, it clears the paths of those that cannot be linked beside an
// earlier one, and returns a doubt for each that differs from that.
std::vector<std::string> drop_rival_objects(const std::vector<SourceFile>& sources,
                                            std::vector<std::filesystem::path>& objects);

// If the words of the compiler or the loader say that the code needs a part of MPI that the engine lacks: what to do.
std::string obstacle_in(std::string_view words, const EngineRow& engine);

}  // namespace collcheck
