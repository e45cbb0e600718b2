#include "driver/project/first_file.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <map>
#include <set>
#include <sstream>

#include "common/basics/errors.hpp"
#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"
#include "driver/project/compile_commands.hpp"
#include "driver/project/globs.hpp"
#include "driver/project/survey.hpp"

namespace collcheck {
namespace {

namespace fs = std::filesystem;

std::string toml_string(const std::string& text) {
  std::ostringstream stream;
  stream << toml::toml_formatter(toml::value(text), toml::format_flags::allow_unicode_strings);
  return stream.str();
}

std::string toml_list(const std::set<std::string>& items) {
  std::vector<std::string> strings;
  std::transform(items.begin(), items.end(), std::back_inserter(strings), toml_string);
  return items.size() <= 3 ? fmt::format("[{}]", fmt::join(strings, ", "))
                           : fmt::format("[\n  {},\n]", fmt::join(strings, ",\n  "));
}

bool is_private(const CFunction& function) { return contains(function.head, "static"); }

class Survey {
 public:
  explicit Survey(const fs::path& directory) : directory_(fs::absolute(directory).lexically_normal()) {
    for (const char* pattern : {"**/*.h", "**/*.hpp", "**/*.hh", "**/*.hxx"}) {
      for (const fs::path& header : own_files(pattern)) read_header(header);
    }
    for (const char* pattern : {"compile_commands.json", "*/compile_commands.json"}) {
      if (const std::vector<fs::path> found = own_files(pattern); commands_.empty() && !found.empty())
        commands_ = found.front();
    }
    std::vector<std::string> other_languages;
    if (!commands_.empty()) {
      for (const SourceFile& source : read_compile_commands(commands_, other_languages)) read_source(source.path);
    }
    for (const fs::path& file : commands_.empty() ? own_files("**/*") : std::vector<fs::path>()) {
      if (is_cxx_file(file)) read_source(file);
    }
    // A function whose body is in a header has no symbol until a statement calls it.
    for (const CFunction& function : header_only_) {
      if (defined_.try_emplace(function.name, function).second) inline_names_.insert(function.name);
    }
  }

  FirstFile write() {
    FirstFile file;
    std::string entries;
    for (const auto& [name, function] : defined_) {
      if (const std::optional<Candidate> candidate = as_collective(function))
        entries += entry_text(function, *candidate, file);
    }
    if (entries.empty())
      entries =
          "\n# No function looks like a collective. An entry names one:\n# [[entry]]\n# collective = \"allreduce\"\n# "
          "symbol = \"my_allreduce\"\n";
    const std::string life = life_text("setup", {"init", "initialize"}, "after MPI_Init") +
                             life_text("cleanup", {"finalize", "fini"}, "before MPI_Finalize");
    file.text = "# What `collcheck run` checks. Paths start at this file.\n" + sources_text() + life +
                fmt::format("headers = {}  # what the statements need\n", toml_list(headers_)) +
                "# allow_kept = true  # memory that is made once and kept for the process is no leak\n"
                "# suppressions = [\"known.txt\"]  # from `collcheck run --write-suppressions known.txt`\n" +
                entries;
    return file;
  }

 private:
  [[nodiscard]] std::string relative(const fs::path& path) const { return path.lexically_relative(directory_); }

  [[nodiscard]] std::vector<fs::path> own_files(const char* pattern) const {
    std::vector<fs::path> files = files_matching(directory_, pattern);
    std::erase_if(files, [&](const fs::path& file) { return relative(file).find("CMakeFiles/") != std::string::npos; });
    return files;
  }

  void read_header(const fs::path& header) {
    if (header.filename() != "mpi.h") all_headers_.push_back(header);
    for (const CFunction& function : functions_in(read_text_file(header))) {
      declared_in_.try_emplace(function.name, relative(header));
      if (function.has_body) header_only_.push_back(function);
    }
  }

  void read_source(const fs::path& source) {
    if (!fs::exists(source)) return;
    const std::string text = read_text_file(source);
    const std::vector<CFunction> functions = functions_in(text);
    const auto is_main = [](const CFunction& function) { return function.name == "main" && function.has_body; };
    if (std::ranges::any_of(functions, is_main)) return;
    sources_.insert(relative(source));
    for (const CFunction& function : functions) {
      if (function.has_body && !is_private(function)) defined_.try_emplace(function.name, function);
    }
    for (const fs::path& header : all_headers_) {
      // The folder from which the source's #include finds it.
      for (fs::path folder = header.parent_path(); folder.has_relative_path(); folder = folder.parent_path()) {
        const std::string name = header.lexically_relative(folder);
        const bool is_quoted = text.find('"' + name + '"') != std::string::npos && folder != source.parent_path();
        if (is_quoted || text.find('<' + name + '>') != std::string::npos)
          include_flags_.insert("-I" + relative(folder));
      }
    }
  }

  [[nodiscard]] std::string sources_text() const {
    if (!commands_.empty())
      return fmt::format("compile_commands = {}  # its files but for programs, each with its own flags\n",
                         toml_string(relative(commands_)));
    return fmt::format("sources = {}\ncflags = {}\n", toml_list(sources_), toml_list(include_flags_));
  }

  // It is filled in if one declared function without parameters has such a name.
  std::string life_text(const char* key, const std::vector<std::string>& endings, const char* when) {
    std::vector<std::string> names;
    for (const auto& [name, function] : defined_) {
      const auto ends_it = [lower = lower_case(name)](const std::string& ending) { return lower.ends_with(ending); };
      if (function.parameters.empty() && declared_in_.contains(name) && !name.starts_with("MPI_") &&
          std::ranges::any_of(endings, ends_it))
        names.push_back(name);
    }
    if (names.size() != 1) return fmt::format("# {} = \"my_{}();\"  # on each rank, {}\n", key, endings.front(), when);
    headers_.insert(declared_in_.at(names.front()));
    return fmt::format("{} = \"{}();\"  # on each rank, {}\n", key, names.front(), when);
  }

  std::string entry_text(const CFunction& function, const Candidate& candidate, FirstFile& file) {
    const std::string collective = candidate.operation.name();
    if (candidate.is_ready && !inline_names_.contains(function.name)) {
      ++file.ready;
      return fmt::format("\n[[entry]]\ncollective = \"{}\"\nsymbol = \"{}\"\n", collective, function.name);
    }
    const auto header = declared_in_.find(function.name);
    const std::string call = guessed_call(function, candidate.operation);
    if (candidate.is_ready) {
      ++file.ready;
      headers_.insert(header->second);
      return fmt::format("\n[[entry]]\ncollective = \"{}\"\nname = \"{}\"\ncall = \"{}\"\n", collective, function.name,
                         call);
    }
    std::vector<std::string> parameters;
    for (const std::vector<std::string>& tokens : function.parameters)
      parameters.push_back(fmt::to_string(fmt::join(tokens, " ")));
    std::string text = fmt::format(
        "\n# To complete: {}({}){}\n# [[entry]]\n# collective = \"{}\"\n# name = \"{}\"\n# call = {}\n", function.name,
        fmt::join(parameters, ", "), header == declared_in_.end() ? "" : ", from " + toml_string(header->second),
        collective, function.name, toml_string(call));
    if (file.to_complete++ > 0) return text;
    return text +
           "# state = \"my_group* group;\"  # variables of one rank, for one communicator\n"
           "# comm_setup = \"my_group_create(comm, &group);\"\n# comm_cleanup = \"my_group_free(group);\"\n"
           "# params = { radix = [2, 3, 4] }  # further arguments, drawn like any key\n"
           "# restrict = [\"noncommutative=no\"]  # what it is not meant to take\n";
  }

  fs::path directory_;
  fs::path commands_;
  std::vector<fs::path> all_headers_;
  std::map<std::string, std::string> declared_in_;
  std::map<std::string, CFunction> defined_;
  std::vector<CFunction> header_only_;
  std::set<std::string> inline_names_;
  std::set<std::string> sources_;
  std::set<std::string> include_flags_;
  std::set<std::string> headers_;
};

}  // namespace

FirstFile first_project_file(const fs::path& directory) { return Survey(directory).write(); }

}  // namespace collcheck
