// Compiler flags, as users and their build systems write them.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace collcheck {

// As a shell would split them, with nothing expanded.
std::vector<std::string> split_flags(const std::string& text, const char* option = "--cflags");

// With the words of each @FILE in its place.
std::vector<std::string> with_response_files(const std::vector<std::string>& flags,
                                             const std::filesystem::path& directory, int depth = 0);

// So that they mean in any directory what they mean in that one. A flag and its value become one word.
std::vector<std::string> with_absolute_paths(const std::vector<std::string>& given,
                                             const std::filesystem::path& directory);

// One list of flags serves C and C++ files, and each compiler rejects the other's -std.
std::vector<std::string> flags_for(bool is_cxx, const std::vector<std::string>& flags);

// Whether it sets a macro, or says where or which headers are read.
bool is_for_preprocessor(std::string_view flag);

// With the directories that hold an mpi.h searched last, after the engine's own.
std::vector<std::string> without_other_mpi(std::vector<std::string> absolute_flags);

// The directories in which headers are looked for.
std::vector<std::filesystem::path> header_directories(const std::vector<std::string>& absolute_flags);

}  // namespace collcheck
