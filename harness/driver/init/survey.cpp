#include "driver/init/survey.hpp"

#include <fmt/format.h>

#include <numeric>

#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"
#include "driver/init/recognition.hpp"
#include "driver/project/glue.hpp"
#include "driver/project/project.hpp"
#include "driver/project/source_files.hpp"
#include "driver/system/output_file.hpp"

namespace collcheck {
namespace {

namespace fs = std::filesystem;

// Whether the header may be the one that declares the function, and not just one that includes that.
bool mentions_call(const std::string& text, const std::string& function) {
  const std::string name = function.substr(function.rfind(':') + 1);
  return text.find(name + "(") != std::string::npos || text.find(name + " (") != std::string::npos;
}

}  // namespace

Survey::Survey(const fs::path& top, const Compilation& compilation)
    : directory(fs::canonical(top)), compilation_(compilation), files_(own_files("**/*")) {
  compiled_.file = directory / usual_project_file;
  const std::vector<SourceFile> sources = find_sources();
  for (std::size_t index = 0; const Attempt& attempt : compile(sources)) {
    const SourceFile& source = sources[index++];
    if (!attempt.error.empty()) {
      failures.emplace(source.path, attempt.error);
    } else if (attempt.object.empty()) {
      programs.insert(source.path);
    } else if (!contains(units, source.path, &Unit::path)) {
      units.push_back({source.path, false, elf_symbols(attempt.object), functions_described_in(attempt.object)});
      compiled_.sources.push_back(source);
    }
  }
  for (const fs::path& file : files_) {
    if (std::set<fs::path>{".h", ".hpp", ".hh", ".hxx", ".H"}.contains(file.extension()) && file.filename() != "mpi.h")
      headers_.emplace(file, read_bytes(file).value_or(""));
  }
  for (const auto& [header, text] : headers_) {
    if (text.find("MPI_") != std::string::npos && names_a_collective(text)) read_header(header);
  }
}

std::vector<fs::path> Survey::own_files(const char* pattern) const {
  std::vector<fs::path> files = files_matching(directory, pattern);
  std::erase_if(files,
                [&](const fs::path& file) { return contains(file.lexically_relative(directory), "CMakeFiles"); });
  return files;
}

std::vector<SourceFile> Survey::find_sources() {
  std::vector<SourceFile> sources;
  for (const char* pattern : {"compile_commands.json", "*/compile_commands.json"}) {
    const std::vector<fs::path> found = own_files(pattern);
    if (found.empty()) continue;
    std::vector<std::string> other_languages;
    sources = read_compile_commands(commands = found.front(), other_languages);
    const auto is_absent = [&](const SourceFile& source) {
      return !fs::exists(source.path) && (failures[source.path] = "error: there is no such file", true);
    };
    std::erase_if(sources, is_absent);
    return sources;
  }
  for (const fs::path& file : files_) {
    if (const std::optional<bool> is_cxx = is_cxx_file(file)) sources.push_back({file, {}, *is_cxx, true});
  }
  return sources;
}

// Those that miss a header of the project are tried again, with its folder on the include path.
std::vector<Attempt> Survey::compile(const std::vector<SourceFile>& sources) {
  std::vector<Attempt> attempts(sources.size());
  std::vector<std::size_t> open(sources.size());
  std::iota(open.begin(), open.end(), 0);
  while (!open.empty()) {
    const std::vector<SourceFile> batch = transformed(open, [&](std::size_t index) { return sources[index]; });
    for (std::size_t next = 0; Attempt & attempt : compile_each(batch, cflags, compilation_))
      attempts[open[next++]] = std::move(attempt);
    const std::size_t flags_before = cflags.size();
    std::erase_if(open, [&](std::size_t index) {
      return !add_folder_of_missing_header(attempts[index].error, sources[index].path);
    });
    if (cflags.size() == flags_before) break;
  }
  return attempts;
}

// False if the project has no such header. Of several, the one nearest to the source is taken.
bool Survey::add_folder_of_missing_header(const std::string& error, const fs::path& source) {
  const std::size_t end = error.find("' file not found");
  if (end == std::string::npos) return false;
  const std::size_t start = error.rfind('\'', end - 1) + 1;
  const std::string ending = "/" + error.substr(start, end - start);
  std::string folder;
  const auto nearness = [&](const std::string& path) {
    return std::ranges::mismatch(path, source.native()).in1 - path.begin();
  };
  for (const fs::path& file : files_) {
    if (!file.native().ends_with(ending)) continue;
    const std::string other = file.native().substr(0, file.native().size() - ending.size());
    if (folder.empty() || nearness(other) > nearness(folder)) folder = other;
  }
  if (!folder.empty() && !contains(cflags, "-I" + folder)) cflags.push_back("-I" + folder);
  return !folder.empty();
}

// A source that sees the header as a project file's statements would.
SourceFile Survey::including(const fs::path& header, const std::string& more) {
  compiled_.headers = {{header, 1}};
  const fs::path path = compilation_.output.parent_path() / fmt::format("probe{}", ++probes_);
  write_whole(path, glue_source(compiled_) + more);
  return {path, glue_flags(compiled_), is_glue_cxx(compiled_)};
}

const std::vector<std::string>& Survey::names_in_header(const fs::path& header) {
  const auto [known, is_new] = names_.try_emplace(header);
  if (!is_new) return known->second;
  const SourceFile source = including(header);
  if (compile({source}).front().error.empty()) known->second = names_declared_in(source, cflags, compilation_);
  return known->second;
}

fs::path Survey::header_declaring(const std::string& function) {
  for (const auto& [header, text] : headers_) {
    if (mentions_call(text, function) && contains(names_in_header(header), function)) return header;
  }
  return {};
}

// The compiler describes an inline function or a template only once something takes its address. So a source does that
// in each way that may be right, a line for each, and is compiled again without the lines that have failed.
void Survey::read_header(const fs::path& header) {
  const auto is_defined = [&](const std::string& name) {
    return std::ranges::any_of(units, [&](const Unit& unit) {
      return std::ranges::any_of(unit.functions, [&](const DescribedFunction& function) {
        return callable_name(function) == name && (unit.is_header || unit.symbols.strong.contains(function.symbol));
      });
    });
  };
  std::set<std::string> names;
  for (const std::string& name : names_in_header(header)) {
    const bool is_others = name.starts_with("MPI_") || name.starts_with("PMPI_") || name.starts_with("std::");
    if (!is_others && is_function_name(name) && names_a_collective(name) && mentions_call(headers_.at(header), name) &&
        !is_defined(name))
      names.insert(name);
  }
  std::map<std::string, std::string> probes;  // by the name that its line has in messages
  for (const std::string& name : names) {
    for (const char* arguments : {"", "<double>"})
      probes.emplace(fmt::format("collcheck_probe{}", probes.size()), name + arguments);
  }
  while (!probes.empty()) {
    std::string text;
    for (const auto& [line, function] : probes)
      text += fmt::format("#line 1 \"{0}\"\n__typeof__(&{1}) {0} = &{1};\n", line, function);
    SourceFile source = including(header, text);
    append(source.flags, {"-ferror-limit=0", "-w"});
    const Attempt attempt = compile({source}).front();
    if (attempt.error.empty()) {
      Unit unit{header, true, elf_symbols(attempt.object), functions_described_in(attempt.object)};
      std::erase_if(unit.functions,
                    [&](const DescribedFunction& function) { return !names.contains(callable_name(function)); });
      unit.symbols.strong.clear();
      units.push_back(std::move(unit));
      break;
    }
    const auto has_failed = [&](const auto& probe) {
      return attempt.error.find(probe.first + ":") != std::string::npos;
    };
    if (std::erase_if(probes, has_failed) == 0) probes.clear();
  }
  for (const auto& [line, function] : probes) names.erase(function.substr(0, function.find('<')));
  unread.merge(names);
}

bool SourceChoice::take(const Unit& unit) {
  if (units_.contains(&unit)) return true;
  if (std::ranges::any_of(unit.symbols.strong, [&](const std::string& symbol) { return defined_.contains(symbol); }))
    return false;
  units_.insert(&unit);
  defined_.insert(unit.symbols.strong.begin(), unit.symbols.strong.end());
  for (const std::string& symbol : unit.symbols.needed) {
    // A source that defines MPI's own functions is a stub or a profiler.
    if (symbol.starts_with("MPI_") || symbol.starts_with("PMPI_")) continue;
    for (const Unit& other : survey_.units) {
      if (defined_.contains(symbol) || (!other.is_header && other.symbols.defined.contains(symbol) && take(other)))
        break;
    }
  }
  return true;
}

std::vector<std::string> SourceChoice::patterns() const {
  std::set<std::filesystem::path> chosen;
  for (const Unit* unit : units_) {
    if (!unit->is_header) chosen.insert(unit->path);
  }
  std::set<std::string> patterns;
  for (const std::filesystem::path& file : chosen) {
    const std::filesystem::path name = file.lexically_relative(survey_.directory);
    const std::filesystem::path pattern = name.parent_path() / ("*" + name.extension().string());
    const std::vector<std::filesystem::path> matches = files_matching(survey_.directory, pattern);
    patterns.insert(matches.size() > 1 && std::ranges::includes(chosen, matches) ? pattern : name);
  }
  return {patterns.begin(), patterns.end()};
}

bool SourceChoice::can_take_all() const {
  SourceChoice all(survey_);
  return survey_.failures.empty() &&
         std::ranges::all_of(survey_.units, [&](const Unit& unit) { return all.take(unit); });
}

}  // namespace collcheck
