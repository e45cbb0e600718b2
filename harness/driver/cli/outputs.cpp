#include "driver/cli/outputs.hpp"

#include <algorithm>
#include <csignal>

#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "common/keys/case_line.hpp"
#include "driver/project/flags.hpp"
#include "driver/suppress/entry.hpp"
#include "driver/system/output_file.hpp"
#include "driver/system/shell_words.hpp"

namespace collcheck {
namespace {

namespace fs = std::filesystem;

std::string as_typed(const Output& output) { return option_words(output.option, output.path.string()); }

[[noreturn]] void refuse_to_replace(const Output& output, const fs::path& file, FileKind kind) {
  throw InputError("{} would replace the {} {}; give another name", as_typed(output), noun_for(kind),
                   readable_word(fs::proximate(file).string()));
}

// A file that is added to must be one that a later run can read.
void require_extensible(const Output& output) {
  const std::string name = output.path;
  const std::string content = read_text_file(name);
  try {
    if (output.kind == FileKind::cases)
      return for_each_line(content, name, [](std::string_view line, int /*number*/) { parse_case(line); });
    parse_suppressions(content, name);
    parse_pass_records(content, name);
  } catch (const InputError& error) {
    throw InputError("{} adds to a {}, and cannot read this one: {}", output.option, noun_for(output.kind),
                     error.what());
  }
}

}  // namespace

Outputs::Outputs(const Options& options) {
  add("--json", options.json, FileKind::json);
  add("--junit", options.junit, FileKind::junit);
  add("--html", options.html, FileKind::html);
  add("--sarif", options.sarif, FileKind::sarif);
  add("--lcov", options.lcov, FileKind::lcov);
  add("--write-suppressions", options.write_suppressions, FileKind::suppressions);
  add("--write-cases", options.write_cases, FileKind::cases);
  add("--only-changed", options.only_changed, FileKind::green_record);
  add("-o", options.output, FileKind::exported);

  for (const std::string& file : options.suppression_files) protect(file, FileKind::suppressions);
  if (options.command == "replay") {
    for (const std::string& file : options.arguments) protect(file, FileKind::cases);
  }
  for (const std::string& word : split_flags(options.launcher, "--launcher")) {
    if (std::error_code absent; fs::is_regular_file(word, absent)) protect(word, FileKind::other_input);
  }
  protect(options.corpus, FileKind::other_input);
  protect(data_path("colls/restrictions.txt"), FileKind::other_input);

  const auto is_dash = [](const Output& output) { return output.path == standard_output_name; };
  if (std::ranges::any_of(outputs_, is_dash)) reserve_standard_output();
  // Past `ulimit -f`, a write then fails as on a full disk. Children would inherit SIG_IGN.
  std::signal(SIGXFSZ, [](int /*signal*/) {});
}

void Outputs::add(const char* option, const std::string& path, FileKind kind) {
  if (path.empty()) return;
  const Output output{option, path, kind};
  require_writable(path);
  for (const Output& other : outputs_) {
    if (path == standard_output_name && other.path == path)
      throw InputError("{} and {} both ask for standard output; give one of them a file", other.option, option);
    if (is_same_file(path, other.path))
      throw InputError("{} and {} name one file; give each its own", as_typed(other), as_typed(output));
  }
  outputs_.push_back(output);
}

void Outputs::protect(const fs::path& input, FileKind kind) const {
  std::error_code absent;
  if (input.empty() || fs::is_other(input, absent)) return;
  for (const Output& output : outputs_) {
    if (output.kind != kind && is_same_file(output.path, fs::absolute(input))) refuse_to_replace(output, input, kind);
  }
}

void Outputs::protect(const Project& project) const {
  protect(project.file, FileKind::project);
  for (const SourceFile& source : project.sources) protect(source.path, FileKind::source);
  for (const fs::path& library : project.libraries) protect(library, FileKind::binary);
  for (const Snippet& header : project.headers) protect(header.text, FileKind::source);
  for (const Snippet& file : project.suppressions) protect(file.text, FileKind::suppressions);
}

void Outputs::protect_other_files() const {
  for (const Output& output : outputs_) {
    if (is_stream(output.path) || !fs::exists(output.path) || fs::is_empty(output.path)) continue;
    // What `export -o` names is a .c file, wherever a link leads.
    const FileKind unless_known = output.kind == FileKind::exported ? FileKind::source : output.kind;
    const FileKind found = kind_of_file(output.path).value_or(unless_known);
    // A file of lines that looks binary may be UTF-16, which reading it says.
    if ((output.kind == FileKind::cases || output.kind == FileKind::suppressions) &&
        (found == output.kind || found == FileKind::binary))
      require_extensible(output);
    if (found != output.kind) refuse_to_replace(output, output.path, found);
  }
}

}  // namespace collcheck
