#include "driver/cli/file_kind.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <string>
#include <string_view>

#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "common/keys/case_line.hpp"
#include "driver/suppress/entry.hpp"

namespace collcheck {
namespace {

namespace fs = std::filesystem;

constexpr auto source_endings = std::to_array<std::string_view>(
    {".c",   ".cc",  ".cpp", ".cxx", ".c++", ".cu",  ".h", ".hh", ".hpp",   ".hxx",      ".inc",
     ".inl", ".ipp", ".tcc", ".def", ".f",   ".f90", ".s", ".mk", ".cmake", "/makefile", "/cmakelists.txt"});
constexpr auto source_line_starts =
    std::to_array<std::string_view>({"\n#include <", "\n#include \"", "\n#define ", "\n#pragma ", "\n#!/"});

std::string start_of_file(const fs::path& path) {
  std::string start(std::size_t{1} << 16, '\0');
  std::ifstream file(path, std::ios::binary);
  start.resize(static_cast<std::size_t>(file.read(start.data(), std::ssize(start)).gcount()));
  return start;
}

template <class Parse>
bool has_line_for(std::string_view text, Parse parse) {
  bool found = false;
  for_each_line(text, "", [&](std::string_view line, int /*number*/) {
    try {
      if (!found) parse(line);
      found = true;
    } catch (const InputError&) {
      // A file with a bad line is still worth keeping.
    }
  });
  return found;
}

void parse_suppression_line(std::string_view line) {
  parse_suppressions(line, "");
  parse_pass_records(line, "");
}

}  // namespace

const char* noun_for(FileKind kind) {
  return std::array{"source file", "library or binary file", "project file", "compile commands",
                    "input",       "suppression file",       "case file",    "record of green runs",
                    "JSON report", "JUnit report",           "HTML page",    "SARIF report",
                    "lcov report", "exported program"}
      .at(static_cast<std::size_t>(kind));
}

std::optional<FileKind> kind_of_file(const fs::path& path) {
  if (!fs::is_regular_file(path)) return std::nullopt;
  const std::string text = "\n" + start_of_file(path);
  const std::string name = lower_case(fs::canonical(path).string());
  const auto has = [&](std::string_view part) { return text.find(part) != std::string::npos; };
  const auto ends_name = [&](std::string_view ending) { return name.ends_with(ending); };
  if (text.starts_with("\n// ") && has("\n// collcheck finds ")) return FileKind::exported;
  if (std::ranges::any_of(source_endings, ends_name)) return FileKind::source;
  if (text.find('\0') != std::string::npos || text.starts_with("\n!<arch>")) return FileKind::binary;
  if (text.starts_with("\n{\n \"format\": ")) return FileKind::json;
  if (text.starts_with("\n{") && has("/sarif-") && has("\"runs\"")) return FileKind::sarif;
  if (text.starts_with("\nTN:")) return FileKind::lcov;
  if (text.starts_with("\n<?xml") && has("<testsuite")) return FileKind::junit;
  if (lower_case(text).starts_with("\n<!doctype html")) return FileKind::html;
  if (ends_name(".toml") || has("\n[[entry]]")) return FileKind::project;
  if (ends_name("/compile_commands.json") || (trim(text).starts_with('[') && has("\"directory\"")))
    return FileKind::compile_commands;
  if (has(fmt::format("\n{} ", green_word))) return FileKind::green_record;
  if (has_line_for(text, parse_suppression_line)) return FileKind::suppressions;
  if (has_line_for(text, parse_case)) return FileKind::cases;
  if (std::ranges::any_of(source_line_starts, has)) return FileKind::source;
  return std::nullopt;
}

}  // namespace collcheck
