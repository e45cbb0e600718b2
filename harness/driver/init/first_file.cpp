// What `collcheck init` writes.
#include <fmt/format.h>

#include "build_paths.hpp"
#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "driver/init/init.hpp"
#include "driver/real_mpi/mpi_library.hpp"
#include "driver/system/shell_words.hpp"

namespace collcheck {
namespace {

namespace fs = std::filesystem;

// With fewer functions than this, an entry for each reads better than patterns.
constexpr int fewest_for_patterns = 7;

template <class Items>
std::string list_key(const char* key, const Items& items) {
  const std::vector<std::string> strings = transformed(items, toml_string);
  if (strings.empty()) return "";
  return strings.size() <= 3 ? fmt::format("{} = [{}]\n", key, fmt::join(strings, ", "))
                             : fmt::format("{} = [\n  {},\n]\n", key, fmt::join(strings, ",\n  "));
}

std::string string_key(const char* key, const std::string& value) {
  return value.empty() ? "" : fmt::format("{} = {}\n", key, toml_string(value));
}

std::string as_comment(const std::string& lines) {
  std::string text;
  for (char last = '\n'; const char letter : lines) {
    if (std::exchange(last, letter) == '\n') text += "# ";
    text += letter != '\n' && std::iscntrl(static_cast<unsigned char>(letter)) != 0 ? '?' : letter;
  }
  return text;
}

// The compiler's first complaint, without its place.
std::string first_error_in(const std::string& words) {
  constexpr std::string_view mark = "error: ";
  const std::size_t start = words.find(mark) == std::string::npos ? 0 : words.find(mark) + mark.size();
  return words.substr(start, words.find('\n', start) - start);
}

std::string entry_text(const Recognition& entry, const std::string& name) {
  std::string text = "[[entry]]\n" + string_key("collective", entry.operation.name()) +
                     string_key(entry.call.empty() ? "symbol" : "name", name) + list_key("types", entry.types) +
                     string_key("state", entry.state) + string_key("comm_setup", entry.comm_setup) +
                     string_key("comm_cleanup", entry.comm_cleanup) + string_key("call", entry.call);
  if (!entry.parameters.empty())
    text += fmt::format("params = {{ {} = [2] }}\n", fmt::join(entry.parameters, " = [2], "));
  return text + list_key("restrict", entry.restrictions);
}

// Empty unless the function takes or returns the handle, and takes nothing else but, for a maker, the communicator.
std::string call_on(const DescribedParameter& handle, const OwnFunction& function, bool makes) {
  std::vector<std::string> arguments;
  for (const DescribedParameter& parameter : function.parameters) {
    const std::string& type = parameter.type.plain;
    arguments.push_back(type == "MPI_Comm"                    ? "comm"
                        : type == handle.type.plain + "*"     ? "&" + handle.name
                        : type == handle.type.plain && !makes ? handle.name
                                                              : "");
  }
  const bool returns_it = makes && function.result.plain == handle.type.plain;
  if (function.unit->is_header || contains(arguments, "") || std::ranges::count(arguments, "comm") != (makes ? 1 : 0) ||
      arguments.size() != (makes && !returns_it ? 2U : 1U))
    return "";
  return fmt::format("{}{}({});",
                     returns_it                       ? handle.name + " = "
                     : function.result.plain == "int" ? "return "
                                                      : "",
                     function.name, fmt::join(arguments, ", "));
}

// The functions that look like collectives.
std::vector<Recognition> entries_in(const Survey& survey) {
  std::vector<Recognition> entries;
  for (const OwnFunction& function : survey.functions) {
    if (const auto entry = is_function_name(function.name) ? recognise(function) : std::nullopt)
      entries.push_back(*entry);
  }
  // Tests and benchmarks have many helpers that are named after a collective.
  std::set<fs::path> only_for_programs;
  for (const fs::path& program : survey.programs) only_for_programs.insert(program.parent_path());
  const auto folder_of = [](const Recognition& entry) { return entry.function->unit->path.parent_path(); };
  for (const Recognition& entry : entries) {
    if (entry.is_ready() && !entry.function->unit->is_header) only_for_programs.erase(folder_of(entry));
  }
  const auto others =
      filtered(entries, [&](const auto& entry) { return !only_for_programs.contains(folder_of(entry)); });
  return others.empty() ? entries : others;
}

class FirstFileWriter {
 public:
  FirstFileWriter(Survey& survey, const EngineRow& engine) : survey_(survey), engine_(engine) {}

  FirstFile write() {
    choose_sources();
    const std::string life = life_key("setup", {"init", "initialize"}) + life_key("cleanup", {"finalize", "fini"});
    for (Recognition& entry : entries_) {
      if (!entry.call.empty()) entry.call = declared(*entry.function, entry.call);
    }
    // Even entries that need no header would fail with them.
    if (!headers_.empty() && !why_it_fails("").empty()) headers_.clear();
    try_calls();
    for (const Recognition& entry : entries_) ++(entry.is_ready() ? file_.ready : file_.to_complete);
    note_what_is_left_out();
    file_.text =
        "# What `collcheck run` checks. Paths start at this file.\n" + code_keys() + life +
        "# restrict = [\"plain_types=yes\", \"in_place=no\"]  # the only calls that the library is meant to take\n"
        "# refuses = [\"MPI_ERR_SIZE\"]  # the errors with which it declines a call\n" +
        entries_text();
    return file_;
  }

 private:
  [[nodiscard]] std::string relative(const fs::path& path) const { return path.lexically_relative(survey_.directory); }

  // The sources of the entries that are ready come first, since some sources exclude others.
  void choose_sources() {
    for (Recognition& entry : entries_) give_handle(entry);
    std::ranges::stable_sort(entries_, {},
                             [](const auto& each) { return std::pair(!each.is_ready(), each.operation.name()); });
    for (Recognition& entry : entries_) {
      const auto is_overload = [&](const Recognition& other) {
        return other.function->name == entry.function->name && other.function->symbol != entry.function->symbol;
      };
      if (!choice_.take(*entry.function->unit)) {
        entry.doubt = "lies in a source that cannot be linked with the others, so it needs a project file of its own";
      } else if (entry.is_ready() && std::ranges::any_of(entries_, is_overload)) {
        entry.doubt = "is one of several overloads, so it needs a `call` and a `name` of its own";
      }
    }
  }

  // It is filled in if just one function has such a name, and takes nothing, or what MPI_Init takes.
  std::string life_key(const char* key, const std::vector<std::string>& endings) {
    const std::vector<OwnFunction> found = filtered(survey_.functions, [&](const OwnFunction& function) {
      const std::string name = lower_case(function.name);
      const auto types = transformed(function.parameters, [](const auto& each) { return each.type.plain; });
      return !function.unit->is_header && !name.starts_with("mpi_") &&
             (types.empty() || types == std::vector<std::string>{"int*", "char***"}) &&
             std::ranges::any_of(endings, [&](const std::string& ending) { return name.ends_with(ending); });
    });
    if (found.empty()) return "";
    const OwnFunction& function = found.front();
    std::string call = function.parameters.empty()
                           ? function.name + "();"
                           : "int argc = 0; char* none = 0; char** argv = &none; " + function.name + "(&argc, &argv);";
    if (found.size() == 1 && choice_.take(*function.unit)) {
      call = declared(function, call);
      if (why_it_fails(string_key(key, call)).empty()) return string_key(key, call);
    }
    return as_comment("Unsure whether each rank must run this:\n" + string_key(key, call));
  }

  // Only if just one function makes such an object from a communicator alone, and one with a like name frees it.
  void give_handle(Recognition& entry) {
    if (!entry.handle) return;
    const auto fitting = [&](bool makes) {
      return filtered(survey_.functions,
                      [&](const auto& each) { return !call_on(*entry.handle, each, makes).empty(); });
    };
    const std::vector<OwnFunction> makers = fitting(true);
    if (makers.size() != 1) return;
    const OwnFunction& maker = makers.front();
    const std::string stem = lower_case(maker.name.substr(0, maker.name.find_last_of("_:") + 1));
    const std::set<std::string> names = {stem + "free", stem + "destroy", stem + "delete", stem + "release",
                                         stem + "finalize"};
    const auto freers =
        filtered(fitting(false), [&](const auto& each) { return names.contains(lower_case(each.name)); });
    if (freers.empty() || !choice_.take(*maker.unit) || !choice_.take(*freers.front().unit)) return;
    entry.comm_setup = declared(maker, call_on(*entry.handle, maker, true));
    entry.comm_cleanup = declared(freers.front(), call_on(*entry.handle, freers.front(), false));
    entry.doubt.clear();
  }

  // The function's header joins `headers`. If it has none, the statement that calls it gets a declaration.
  std::string declared(const OwnFunction& function, const std::string& statement) {
    const fs::path header = function.unit->is_header ? function.unit->path : survey_.header_declaring(function.name);
    if (header.empty()) return function.declaration() + "; " + statement;
    headers_.insert(relative(header));
    return statement;
  }

  // Empty if the statements compile, and reach the functions as the sources have it.
  [[nodiscard]] std::string why_it_fails(const std::string& keys) const {
    try {
      const Project project = parse_project(code_keys() + keys, survey_.directory / usual_project_file);
      const Attempt attempt =
          survey_.compiler.attempt({survey_.compiler.statements_of(project)}, project.cflags).front();
      if (!attempt.error.empty()) return first_error_in(attempt.error);
      for (const std::string& symbol : elf_symbols(attempt.object).needed) {
        const auto defines_it = [&](const Unit& unit) { return unit.symbols.defined.contains(symbol); };
        const OwnFunction* namesake = find_by(survey_.functions, function_name_of(symbol), &OwnFunction::name);
        if (namesake != nullptr && namesake->is_external && std::ranges::none_of(survey_.units, defines_it))
          return R"(it may need extern "C")";
      }
      return "";
    } catch (const InputError& error) {
      return first_error_in(error.what());
    }
  }

  // They are compiled one by one only to learn which fail.
  void try_calls() {
    const auto text_of = [](const Recognition& entry) {
      return entry.is_ready() && !entry.call.empty() ? entry_text(entry, entry.function->name) : "";
    };
    const std::string all = fmt::to_string(fmt::join(transformed(entries_, text_of), ""));
    if (all.empty() || why_it_fails(all).empty()) return;
    for (Recognition& entry : entries_) {
      const std::string why = text_of(entry).empty() ? "" : why_it_fails(text_of(entry));
      if (!why.empty()) entry.doubt = "cannot be called like this: " + why;
    }
  }

  // With compile commands, `sources` is needed only if not all of theirs compile and make one library.
  [[nodiscard]] std::string source_keys() const {
    std::string sources = list_key("sources", choice_.patterns());
    if (survey_.commands.empty()) return sources;
    SourceChoice all(survey_);
    const bool takes_all = survey_.failures.empty() &&
                           std::ranges::all_of(survey_.units, [&](const Unit& unit) { return all.take(unit); });
    const std::string commands = string_key("compile_commands", relative(survey_.commands));
    return takes_all ? commands : commands + (sources.empty() ? "sources = []\n" : sources);
  }

  [[nodiscard]] std::string code_keys() const {
    const auto flags = transformed(survey_.cflags, [&](const auto& flag) { return "-I" + relative(flag.substr(2)); });
    return source_keys() + list_key("cflags", flags) + list_key("headers", headers_) +
           (engine_.is_simulated ? "" : string_key("engine", std::string(engine_.name)));
  }

  // The longest start or end of its name that stands for the most functions like it, and for none that must not run.
  [[nodiscard]] std::string pattern_for(const Recognition& entry) const {
    const auto has_pattern = [](const Recognition& each) { return each.is_ready() && each.call.empty(); };
    const std::string& name = entry.function->name;
    std::pair<int, std::string> best = {1, name};
    if (file_.ready < fewest_for_patterns || !has_pattern(entry)) return name;
    std::vector<std::string> patterns;
    for (std::size_t length = name.size() - 1; length > 0; --length) {
      if (name[length - 1] == '_' || name[length - 1] == ':') patterns.push_back(name.substr(0, length) + "*");
      if (name[name.size() - length] == '_') patterns.push_back("*" + name.substr(name.size() - length));
    }
    for (const std::string& pattern : patterns) {
      int alike = 0;
      bool takes_other = false;
      for (const Recognition& other : entries_) {
        if (!is_named_by(other.function->symbol, pattern)) continue;
        const bool is_alike = has_pattern(other) && entry_text(other, name) == entry_text(entry, name);
        alike += static_cast<int>(is_alike);
        takes_other |= !is_alike && conversion_to(*other.function, entry.operation);
      }
      if (!takes_other && alike > best.first) best = {alike, pattern};
    }
    return best.second;
  }

  [[nodiscard]] std::string entries_text() const {
    std::string text;
    std::vector<std::pair<std::string, Operation>> written;
    for (const Recognition& entry : entries_) {
      const OwnFunction& function = *entry.function;
      const auto covers_it = [&](const auto& each) {
        return each.second == entry.operation && is_named_by(function.symbol, each.first);
      };
      if (!entry.is_ready()) {
        text += "\n" +
                as_comment(fmt::format("Unsure: {} in {}\n{}.\n{}", function.declaration(),
                                       relative(function.unit->path), entry.doubt, entry_text(entry, function.name)));
      } else if (!entry.call.empty() || std::ranges::none_of(written, covers_it)) {
        text += "\n" + entry_text(entry, written.emplace_back(pattern_for(entry), entry.operation).first);
      }
    }
    if (!text.empty()) return text;
    const std::string example = entry_text({nullptr, Operation::named("allreduce")}, "my_allreduce");
    return "\n" + as_comment("No function looks like a collective. An entry names one:\n" + example);
  }

  void note_what_is_left_out() {
    constexpr std::size_t most_named = 3;
    for (const auto& [source, error] : survey_.failures) {
      if (file_.notes.size() < most_named)
        file_.notes.push_back(fmt::format("left out {}, which does not compile: {}", readable_word(relative(source)),
                                          first_error_in(error)));
    }
    if (survey_.failures.size() > most_named)
      file_.notes.push_back(fmt::format("left out {} more that do not compile", survey_.failures.size() - most_named));
    if (!survey_.failures.empty() && survey_.commands.empty())
      file_.notes.emplace_back("with a compile_commands.json, each source gets the flags of your own build");
    if (!survey_.unread.empty())
      file_.notes.push_back(fmt::format("write a `call` yourself for any of these that is a collective: {}",
                                        fmt::join(survey_.unread, ", ")));
  }

  Survey& survey_;
  const EngineRow& engine_;
  SourceChoice choice_{survey_};
  std::vector<Recognition> entries_ = entries_in(survey_);
  std::set<std::string> headers_;
  FirstFile file_;
};

}  // namespace

// The first engine that is installed, and that has all of MPI that the sources use.
FirstFile first_project_file(const fs::path& directory, int jobs) {
  std::optional<FirstFile> file;
  for (const EngineRow& engine : engines) {
    Compilation compilation{.jobs = jobs};
    if (engine.is_simulated && *build_paths::simgrid_version == '\0') continue;
    if (file && !engine.has_large_counts) break;
    try {
      if (!engine.is_simulated) compilation.real_mpi_flags = MpiLibrary(engine).compiler_flags;
    } catch (const InputError&) {
      continue;
    }
    Survey survey(directory, compilation);
    file = FirstFileWriter(survey, engine).write();
    const auto needs_more = [&](const auto& failure) { return !obstacle_in(failure.second, engine).empty(); };
    if (std::ranges::none_of(survey.failures, needs_more)) break;
  }
  if (!file) throw InputError("there is no MPI to compile the sources with; install libsimgrid-dev and build again");
  return *file;
}

}  // namespace collcheck
