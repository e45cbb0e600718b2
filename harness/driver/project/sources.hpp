// A project's source files and their flags.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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

// With blanks in place of comments, the insides of literals and preprocessor lines, so that positions stay.
std::string only_code(std::string_view text);

// Where each `separator` is that no bracket encloses, in text from only_code, and last the end.
std::vector<std::size_t> top_level_ends(std::string_view code, char separator);

// Names, and every other sign by itself.
std::vector<std::string> tokens_of(std::string_view code);

// Where the name is in a definition of `main`. Macros are not expanded.
std::optional<std::size_t> place_of_main(std::string_view text);

}  // namespace collcheck
