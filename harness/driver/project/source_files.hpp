// Finds a project's sources: by patterns, or in its compile commands.
#pragma once

#include <optional>

#include "driver/project/project.hpp"

namespace collcheck {

// Nothing for a file that is neither C nor C++.
std::optional<bool> is_cxx_file(const std::filesystem::path& path);

// The C and C++ files of a compile_commands.json, as CMake, Meson and Bear write it, each once for each set of
// meaningful flags that it is listed with. The others are added to `left_out`.
std::vector<SourceFile> read_compile_commands(const std::filesystem::path& path, std::vector<std::string>& left_out);

// The files that a shell pattern names, seen from `directory`, in order. `**` stands for any number of folders.
std::vector<std::filesystem::path> files_matching(const std::filesystem::path& directory,
                                                  const std::filesystem::path& pattern);

}  // namespace collcheck
