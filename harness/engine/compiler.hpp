// Builds source files into a shared object that a worker can load and watch.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace collcheck {

struct Compilation {
  std::vector<std::filesystem::path> sources;
  std::vector<std::string> flags;  // the user's
  std::filesystem::path output;
};

// Throws InputError with the compiler's words.
void compile_library(const Compilation& compilation);

// All of a colls/ directory, as one translation unit.
void compile_bundled(const std::filesystem::path& colls, const std::filesystem::path& output);

// As a shell would split them, with nothing expanded.
std::vector<std::string> split_flags(const std::string& text);

}  // namespace collcheck
