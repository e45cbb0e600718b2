// The compile_commands.json that CMake, Meson and Bear write.
#pragma once

#include <optional>
#include "driver/project/project.hpp"

namespace collcheck {

// Nothing for a file that is neither C nor C++.
std::optional<bool> is_cxx_file(const std::filesystem::path& path);

// Its C and C++ files, each once for each set of meaningful flags that it is listed with. The others are added to
// `left_out`.
std::vector<SourceFile> read_compile_commands(const std::filesystem::path& path, std::vector<std::string>& left_out);

}  // namespace collcheck
