// What Clang says of the sources and headers under a directory.
#include <fmt/format.h>

#include <numeric>

#include "common/basics/text.hpp"
#include "driver/init/init.hpp"
#include "driver/project/sources.hpp"

namespace collcheck {
namespace {

namespace fs = std::filesystem;

// Whether the header may be the one that declares the function, and not just one that includes that.
bool mentions_call(const std::string& text, const std::string& function) {
  const std::string name = function.substr(function.rfind(':') + 1);
  return text.find(name + "(") != std::string::npos || text.find(name + " (") != std::string::npos;
}

bool is_of_mpi(const std::string& name) { return name.starts_with("MPI_") || name.starts_with("PMPI_"); }

}  // namespace

Survey::Survey(const fs::path& top, const Compilation& compilation)
    : compiler(compilation), directory(fs::canonical(top)), files_(own_files("**/*")) {
  compiled_.file = directory / usual_project_file;
  for (const Attempt& attempt : compile(find_sources())) {
    const fs::path& path = attempt.source.path;
    if (!attempt.error.empty()) {
      failures.emplace(path, attempt.error);
    } else if (attempt.object.empty()) {
      programs.insert(path);
    } else if (!contains(units, path, &Unit::path)) {
      add_functions(units.emplace_back(Unit{path, false, elf_symbols(attempt.object)}), attempt, {});
      compiled_.sources.push_back(attempt.source);
    }
  }
  for (const fs::path& file : files_) {
    if (!std::set<fs::path>{".h", ".hpp", ".hh", ".hxx", ".H"}.contains(file.extension()) || file.filename() == "mpi.h")
      continue;
    const std::string& text = headers_[file] = read_bytes(file).value_or("");
    if (text.find("MPI_") != std::string::npos && names_a_collective(text)) read_header(file);
  }
}

// Those that no other file may define too, and those with one of the names.
void Survey::add_functions(const Unit& unit, const Attempt& attempt, const std::set<std::string>& names) {
  for (const DescribedFunction& function : functions_described_in(attempt.object)) {
    std::string name = function_name_of(function.symbol);
    name = name.substr(0, name.find('<'));
    if (unit.symbols.strong.contains(function.symbol) || names.contains(name))
      functions.push_back({function, &unit, name});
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
  for (std::size_t flags_before = SIZE_MAX; std::exchange(flags_before, cflags.size()) != cflags.size();) {
    const std::vector<SourceFile> batch = transformed(open, [&](std::size_t index) { return sources[index]; });
    for (std::size_t next = 0; const Attempt& attempt : compiler.attempt(batch, cflags))
      attempts[open[next++]] = attempt;
    std::erase_if(open, [&](std::size_t index) { return !add_folder_of_missing_header(attempts[index]); });
  }
  return attempts;
}

// False if the project has no such header. Of several, the one nearest to the source is taken.
bool Survey::add_folder_of_missing_header(const Attempt& attempt) {
  const std::size_t end = attempt.error.find("' file not found");
  if (end == std::string::npos) return false;
  const std::size_t start = attempt.error.rfind('\'', end - 1) + 1;
  const std::string ending = "/" + attempt.error.substr(start, end - start);
  std::string folder;
  const auto nearness = [&](const std::string& path) {
    return std::ranges::mismatch(path, attempt.source.path.native()).in1 - path.begin();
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
Attempt Survey::compile_with(const fs::path& header, const std::string& more) {
  compiled_.headers = {{header, 1}};
  SourceFile source = compiler.statements_of(compiled_, more);
  if (!more.empty()) append(source.flags, {"-ferror-limit=0", "-w"});
  return compiler.attempt({source}, cflags).front();
}

const std::set<std::string>& Survey::names_in_header(const fs::path& header) {
  if (names_.contains(header)) return names_[header];
  const Attempt attempt = compile_with(header, "");
  return names_[header] = attempt.error.empty() ? compiler.names_in(attempt, cflags) : std::set<std::string>();
}

fs::path Survey::header_declaring(const std::string& function) {
  for (const auto& [header, text] : headers_) {
    if (mentions_call(text, function) && names_in_header(header).contains(function)) return header;
  }
  return {};
}

// The compiler describes an inline function or a template only once something takes its address. So a source does that
// in each way that may be right, a line for each, and is compiled again without the lines that have failed.
void Survey::read_header(const fs::path& header) {
  std::set<std::string> names = names_in_header(header);
  std::erase_if(names, [&](const std::string& name) {
    return is_of_mpi(name) || name.starts_with("std::") || !is_function_name(name) || !names_a_collective(name) ||
           !mentions_call(headers_.at(header), name) || contains(functions, name, &OwnFunction::name);
  });
  std::map<std::string, std::string> probes;  // by the name that its line has in messages
  for (const std::string& name : names) {
    for (const char* arguments : {"", "<double>"})
      probes.emplace(fmt::format("collcheck_probe{}", probes.size()), name + arguments);
  }
  while (!probes.empty()) {
    std::string text;
    for (const auto& [line, function] : probes)
      text += fmt::format("#line 1 \"{0}\"\n__typeof__(&{1}) {0} = &{1};\n", line, function);
    const Attempt attempt = compile_with(header, text);
    if (attempt.error.empty()) {
      Unit& unit = units.emplace_back(Unit{header, true, elf_symbols(attempt.object)});
      unit.symbols.strong.clear();
      add_functions(unit, attempt, names);
      break;
    }
    const auto has_failed = [&](const auto& each) { return attempt.error.find(each.first + ":") != std::string::npos; };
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
    if (is_of_mpi(symbol)) continue;
    for (const Unit& other : survey_.units) {
      if (defined_.contains(symbol) || (!other.is_header && other.symbols.defined.contains(symbol) && take(other)))
        break;
    }
  }
  return true;
}

std::set<std::string> SourceChoice::patterns() const {
  std::set<fs::path> chosen;
  for (const Unit* unit : units_) {
    if (!unit->is_header) chosen.insert(unit->path);
  }
  std::set<std::string> patterns;
  for (const fs::path& file : chosen) {
    const fs::path name = file.lexically_relative(survey_.directory);
    const fs::path pattern = name.parent_path() / ("*" + name.extension().string());
    const std::vector<fs::path> matches = files_matching(survey_.directory, pattern);
    patterns.insert(matches.size() > 1 && std::ranges::includes(chosen, matches) ? pattern : name);
  }
  return patterns;
}

}  // namespace collcheck
