// Where the code that collcheck builds may differ from the project's own. Each such doubt keeps a run from exit 0.
#pragma once

#include "driver/project/project.hpp"

namespace collcheck {

// What has become of one source. A program has neither an object nor an error.
struct Attempt {
  SourceFile source;
  std::vector<std::string> unfollowed;  // the flags that were taken out of it, since Clang cannot follow them
  std::filesystem::path object;
  std::string error;  // the compiler's words
};

// The start of an attempt.
Attempt fitted_to(const std::string& clang, const SourceFile& source);

// One for each flag that was not followed.
std::vector<std::string> doubts_about_flags(const std::vector<Attempt>& attempts);

// Leaves out programs and, of a file that is listed several times, the objects that cannot be linked beside an earlier
// one. Returns a doubt for each of these that differs from the earlier one.
std::vector<std::string> keep_linkable(std::vector<Attempt>& attempts);

// If the words of the compiler or the loader say that the code needs a part of MPI that the engine lacks: what to do.
std::string obstacle_in(std::string_view words, const EngineRow& engine);

}  // namespace collcheck
