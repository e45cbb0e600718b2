#include "driver/cli/outputs.hpp"

#include <fmt/format.h>

#include <csignal>
#include <fstream>

#include "common/basics/errors.hpp"
#include "common/basics/system_limits.hpp"
#include "common/basics/text.hpp"
#include "driver/cli/green_record.hpp"
#include "driver/cli/records.hpp"
#include "driver/project/sources.hpp"
#include "driver/report/reports.hpp"
#include "driver/system/interruption.hpp"
#include "driver/system/output_file.hpp"
#include "driver/system/shell_words.hpp"

namespace collcheck {

// An output may take the place only of a file of its own kind.
struct FileKind {
  const char* noun;
  const char* option = nullptr;  // that writes one
  std::string Options::*path = nullptr;
  std::string (*report)(const Results&) = nullptr;  // of a kind that is written anew
};

namespace {

namespace fs = std::filesystem;

namespace kinds {
constexpr FileKind source{"source file"};
constexpr FileKind binary{"library or binary file"};
constexpr FileKind project{"project file"};
constexpr FileKind compile_commands{"compile commands"};
constexpr FileKind other_input{"input"};
constexpr FileKind json{"JSON report", "--json", &Options::json, json_report};
constexpr FileKind junit{"JUnit report", "--junit", &Options::junit, junit_report};
constexpr FileKind html{"HTML page", "--html", &Options::html, html_report};
constexpr FileKind sarif{"SARIF report", "--sarif", &Options::sarif, sarif_report};
constexpr FileKind lcov{"lcov report", "--lcov", &Options::lcov, lcov_report};
constexpr FileKind suppressions{"suppression file", "--write-suppressions", &Options::write_suppressions};
constexpr FileKind cases{"case file", "--write-cases", &Options::write_cases};
constexpr FileKind green{"record of green runs", "--only-changed", &Options::only_changed};
constexpr FileKind exported{"exported program", "-o", &Options::output};
constexpr std::array written = {&json, &junit, &html, &sarif, &lcov, &suppressions, &cases, &green, &exported};
}  // namespace kinds

constexpr auto source_endings = std::to_array<std::string_view>(
    {".c",   ".cc",  ".cpp", ".cxx", ".c++", ".cu",  ".h", ".hh", ".hpp",   ".hxx",      ".inc",
     ".inl", ".ipp", ".tcc", ".def", ".f",   ".f90", ".s", ".mk", ".cmake", "/makefile", "/cmakelists.txt"});
constexpr auto source_line_starts =
    std::to_array<std::string_view>({"\n#include <", "\n#include \"", "\n#define ", "\n#pragma ", "\n#!/"});

// Of the two kinds that are added to. Throws InputError for a bad line.
void read_as(const FileKind& kind, std::string_view content, std::string_view name) {
  if (&kind == &kinds::suppressions) SuppressionFile::parse(content, name);
  if (&kind == &kinds::cases)
    for_each_line(content, name, [](std::string_view line, int /*number*/) { parse_case(line); });
}

bool has_line_of(const FileKind& kind, std::string_view text) {
  bool found = false;
  for_each_line(text, "", [&](std::string_view line, int /*number*/) {
    try {
      if (!found) read_as(kind, line, "");
      found = true;
    } catch (const InputError&) {
      // A file with a bad line is still worth keeping.
    }
  });
  return found;
}

// What a file is, by its name and its start.
const FileKind& kind_of_file(const fs::path& path, const FileKind& unless_known) {
  std::string start(std::size_t{1} << 16, '\0');
  start.resize(std::ifstream(path).read(start.data(), std::ssize(start)).gcount());
  const std::string text = "\n" + start;
  const std::string name = lower_case(fs::canonical(path).string());
  const auto has = [&](std::string_view part) { return text.find(part) != std::string::npos; };
  const auto ends_name = [&](std::string_view ending) { return name.ends_with(ending); };
  if (text.starts_with("\n// ") && has("\n// collcheck finds ")) return kinds::exported;
  if (std::ranges::any_of(source_endings, ends_name)) return kinds::source;
  if (text.find('\0') != std::string::npos || text.starts_with("\n!<arch>")) return kinds::binary;
  if (text.starts_with("\n{\n \"format\": ")) return kinds::json;
  if (text.starts_with("\n{") && has("/sarif-") && has("\"runs\"")) return kinds::sarif;
  if (text.starts_with("\nTN:")) return kinds::lcov;
  if (text.starts_with("\n<?xml") && has("<testsuite")) return kinds::junit;
  if (lower_case(text).starts_with("\n<!doctype html")) return kinds::html;
  if (ends_name(".toml") || has("\n[[entry]]")) return kinds::project;
  if (ends_name("/compile_commands.json") || (trim(text).starts_with('[') && has("\"directory\"")))
    return kinds::compile_commands;
  if (has(fmt::format("\n{} ", green_word))) return kinds::green;
  if (has_line_of(kinds::suppressions, text)) return kinds::suppressions;
  if (has_line_of(kinds::cases, text)) return kinds::cases;
  if (std::ranges::any_of(source_line_starts, has)) return kinds::source;
  return unless_known;
}

[[noreturn]] void refuse_to_replace(const std::string& output, const fs::path& file, const FileKind& kind) {
  throw InputError("{} would replace the {} {}; give another name", output, kind.noun,
                   readable_word(fs::proximate(file).string()));
}

}  // namespace

Outputs::Outputs(const Options& options) : options_(options) {
  for (const FileKind* output : kinds::written) {
    const std::string& path = path_of(*output);
    if (path.empty()) continue;
    require_writable(path);
    for (const FileKind* other : outputs_) {
      if (path == standard_output_name && path_of(*other) == path)
        throw InputError("{} and {} both ask for standard output; give one of them a file", other->option,
                         output->option);
      if (is_same_file(path, path_of(*other)))
        throw InputError("{} and {} name one file; give each its own", as_typed(*other), as_typed(*output));
    }
    outputs_.push_back(output);
  }

  for (const std::string& file : options.suppression_files) protect(file, kinds::suppressions);
  if (options.command == "replay") {
    for (const std::string& file : options.arguments) protect(file, kinds::cases);
  }
  for (const std::string& word : split_flags(options.launcher, "--launcher")) {
    if (std::error_code absent; fs::is_regular_file(word, absent)) protect(word, kinds::other_input);
  }
  protect(options.corpus, kinds::other_input);
  protect(data_path("colls/restrictions.txt"), kinds::other_input);
  const Project& project = options.project;
  protect(project.file, kinds::project);
  for (const SourceFile& source : project.sources) protect(source.path, kinds::source);
  for (const fs::path& library : project.libraries) protect(library, kinds::binary);
  for (const Snippet& header : project.headers) protect(header.text, kinds::source);
  for (const Snippet& file : project.suppressions) protect(file.text, kinds::suppressions);
  // These come last, since the names of the inputs say more.
  for (const FileKind* output : outputs_) protect_other_kinds(*output);

  if (contains(outputs_, standard_output_name, [&](const FileKind* each) { return path_of(*each); }))
    reserve_standard_output();
  // Past `ulimit -f`, a write then fails as on a full disk. Children would inherit SIG_IGN.
  std::signal(SIGXFSZ, [](int /*signal*/) {});
}

const std::string& Outputs::path_of(const FileKind& output) const { return options_.*output.path; }
std::string Outputs::as_typed(const FileKind& output) const { return option_words(output.option, path_of(output)); }
void Outputs::protect_source(const fs::path& source) const { protect(source, kinds::source); }

void Outputs::protect(const fs::path& input, const FileKind& kind) const {
  if (std::error_code absent; input.empty() || fs::is_other(input, absent)) return;
  for (const FileKind* output : outputs_) {
    if (output != &kind && is_same_file(path_of(*output), fs::absolute(input)))
      refuse_to_replace(as_typed(*output), input, kind);
  }
}

void Outputs::protect_other_kinds(const FileKind& output) const {
  const std::string& path = path_of(output);
  if (is_stream(path) || !fs::exists(path) || fs::is_empty(path)) return;
  // What `export -o` names is a .c file, wherever a link leads.
  const FileKind& found = kind_of_file(path, &output == &kinds::exported ? kinds::source : output);
  // A later run must be able to read what is added to. If that looks binary it may be UTF-16, which reading it says.
  if ((&output == &kinds::cases || &output == &kinds::suppressions) &&
      (&found == &output || &found == &kinds::binary)) {
    const std::string content = read_text_file(path);
    try {
      read_as(output, content, path);
    } catch (const InputError& error) {
      throw InputError("{} adds to a {}, and cannot read this one: {}", output.option, output.noun, error.what());
    }
  }
  if (&found != &output) refuse_to_replace(as_typed(output), path, found);
}

void Outputs::write(Results& results, const std::function<void()>& write_suppressions) const {
  std::vector<std::string> failures;
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const std::exception& error) {
      failures.push_back(error_text(error));
    }
  };
  if (options_.drop_unused) attempt([&] { drop_unused_entries(results); });
  // Files come first, since a pipe's reader may be gone.
  for (const bool streams : {false, true}) {
    if (streams)
      show(stdout, text_report(results, options_.show_known, options_.verbose ? Detail::full : Detail::brief));
    for (const FileKind* output : outputs_) {
      attempt([&] {
        if (is_stream(path_of(*output)) != streams) return;
        if (output->report != nullptr) write_whole(path_of(*output), output->report(results));
        if (output == &kinds::cases) add_new_cases(path_of(*output), results);
        if (output == &kinds::suppressions) write_suppressions();
      });
    }
  }
  if (!failures.empty()) throw HarnessError("{}", fmt::join(failures, "\ncollcheck: "));
}

}  // namespace collcheck
