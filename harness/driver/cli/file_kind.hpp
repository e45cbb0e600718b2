// What a file is, by its name and its start, so that no output takes the place of something else.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

namespace collcheck {

enum class FileKind {
  // Only read.
  source,
  binary,
  project,
  compile_commands,
  other_input,
  // Read and added to.
  suppressions,
  cases,
  green_record,
  // Only written.
  json,
  junit,
  html,
  sarif,
  lcov,
  exported,
};

// Each line of a record of green runs starts with it.
constexpr std::string_view green_word = "green";

const char* noun_for(FileKind kind);

// Nothing for a file that is absent, empty or of no known kind.
std::optional<FileKind> kind_of_file(const std::filesystem::path& path);

}  // namespace collcheck
