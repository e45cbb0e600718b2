#include "driver/init/first_file.hpp"

#include <fmt/format.h>

#include <optional>

#include "build_paths.hpp"
#include "common/basics/errors.hpp"
#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"
#include "driver/catalog/fidelity.hpp"
#include "driver/init/recognition.hpp"
#include "driver/init/survey.hpp"
#include "driver/project/glue.hpp"
#include "driver/project/project.hpp"
#include "driver/project/signature.hpp"
#include "driver/real_mpi/mpi_library.hpp"
#include "driver/system/installation.hpp"
#include "driver/system/output_file.hpp"
#include "driver/system/shell_words.hpp"

namespace collcheck {
namespace {

namespace fs = std::filesystem;

// With fewer functions than this, an entry for each reads better than patterns.
constexpr int fewest_for_patterns = 7;

struct Candidate {
  const Unit* unit;
  const DescribedFunction* function;
  std::string name;
  Recognition entry;

  [[nodiscard]] bool is_ready() const { return entry.doubt.empty(); }
};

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
  const std::size_t start = words.find("error: ");
  const std::string rest = words.substr(start == std::string::npos ? 0 : start + std::string_view("error: ").size());
  return rest.substr(0, rest.find('\n'));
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

// A statement, and the function that it calls.
struct Statement {
  const Unit* unit = nullptr;
  const DescribedFunction* function = nullptr;
  std::string text;
};

// Of a library's own object for a communicator.
struct HandleLife {
  Statement setup;
  Statement cleanup;
};

// Empty unless the function takes or returns the handle, and takes nothing else but, for a maker, the communicator.
std::string call_on(const DescribedParameter& handle, const DescribedFunction& function, bool makes) {
  std::vector<std::string> arguments;
  for (const DescribedParameter& parameter : function.parameters) {
    const std::string& type = parameter.type.plain;
    arguments.push_back(type == "MPI_Comm"                    ? "comm"
                        : type == handle.type.plain + "*"     ? "&" + handle.name
                        : type == handle.type.plain && !makes ? handle.name
                                                              : "");
  }
  const bool returns_it = makes && function.result.plain == handle.type.plain;
  if (contains(arguments, "") || std::ranges::count(arguments, "comm") != (makes ? 1 : 0) ||
      arguments.size() != (makes && !returns_it ? 2U : 1U))
    return "";
  return fmt::format("{}{}({});",
                     returns_it                       ? handle.name + " = "
                     : function.result.plain == "int" ? "return "
                                                      : "",
                     callable_name(function), fmt::join(arguments, ", "));
}

std::vector<Statement> calls_on(const DescribedParameter& handle, const Survey& survey, bool makes) {
  std::vector<Statement> calls;
  for (const Unit& unit : survey.units) {
    for (const DescribedFunction& function : unit.functions) {
      const std::string text = unit.symbols.strong.contains(function.symbol) ? call_on(handle, function, makes) : "";
      if (!text.empty()) calls.push_back({&unit, &function, text});
    }
  }
  return calls;
}

// Nothing unless just one function makes such an object from a communicator alone, and one with a like name frees it.
std::optional<HandleLife> life_of(const DescribedParameter& handle, const Survey& survey) {
  const std::vector<Statement> makers = calls_on(handle, survey, true);
  if (makers.size() != 1) return std::nullopt;
  const std::string maker = lower_case(callable_name(*makers.front().function));
  const std::string stem = maker.substr(0, maker.find_last_of("_:") + 1);
  for (const Statement& other : calls_on(handle, survey, false)) {
    for (const char* verb : {"free", "destroy", "delete", "release", "finalize"}) {
      if (lower_case(callable_name(*other.function)) == stem + verb) return HandleLife{makers.front(), other};
    }
  }
  return std::nullopt;
}

class FirstFileWriter {
 public:
  FirstFileWriter(Survey& survey, const Compilation& compilation, const EngineRow& engine)
      : survey_(survey), compilation_(compilation), engine_(engine), choice_(survey) {}

  FirstFile write() {
    find_candidates();
    const std::string life = life_key("setup", {"init", "initialize"}) + life_key("cleanup", {"finalize", "fini"});
    for (Candidate& candidate : candidates_) {
      std::string& call = candidate.entry.call;
      if (!call.empty()) call = declared({candidate.unit, candidate.function, call});
    }
    // Even entries that need no header would fail with them.
    if (!headers_.empty() && !why_it_fails("").empty()) headers_.clear();
    try_calls();
    for (const Candidate& candidate : candidates_) ++(candidate.is_ready() ? file_.ready : file_.to_complete);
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

  void find_candidates() {
    for (const Unit& unit : survey_.units) {
      for (const DescribedFunction& function : unit.functions) {
        // What a source has only from a header is found with that header.
        if (!unit.is_header && !unit.symbols.strong.contains(function.symbol)) continue;
        const std::string name = callable_name(function);
        const std::optional<Recognition> entry =
            is_function_name(name) ? recognise(function, !unit.is_header) : std::nullopt;
        if (entry) candidates_.push_back({&unit, &function, name, *entry});
      }
    }
    // Tests and benchmarks have many helpers that are named after a collective.
    const auto is_programs_helper = [&](const Candidate& candidate) {
      const fs::path folder = candidate.unit->path.parent_path();
      const auto is_ready_there = [&](const Candidate& other) {
        return other.is_ready() && !other.unit->is_header && other.unit->path.parent_path() == folder;
      };
      return contains(survey_.programs, folder, &fs::path::parent_path) &&
             std::ranges::none_of(candidates_, is_ready_there);
    };
    std::vector<Candidate> others = filtered(candidates_, std::not_fn(is_programs_helper));
    if (!others.empty()) candidates_ = std::move(others);
    for (Candidate& candidate : candidates_) give_handle(candidate.entry);
    std::ranges::stable_sort(candidates_, {}, [](const Candidate& each) {
      return std::pair(!each.is_ready(), each.entry.operation.name());
    });
    for (Candidate& candidate : candidates_) {
      const auto is_overload = [&](const Candidate& other) {
        return other.name == candidate.name && other.function->symbol != candidate.function->symbol;
      };
      if (!choice_.take(*candidate.unit)) {
        candidate.entry.doubt =
            "lies in a source that cannot be linked with the others, so it needs a project file of its own";
      } else if (candidate.is_ready() && std::ranges::any_of(candidates_, is_overload)) {
        candidate.entry.doubt = "is one of several overloads, so it needs a `call` and a `name` of its own";
      }
    }
  }

  // It is filled in if just one function has such a name, and takes nothing, or what MPI_Init takes.
  std::string life_key(const char* key, const std::vector<std::string>& endings) {
    std::vector<std::pair<const Unit*, const DescribedFunction*>> found;
    for (const Unit& unit : survey_.units) {
      for (const DescribedFunction& function : unit.functions) {
        const std::string name = lower_case(callable_name(function));
        const auto& parameters = function.parameters;
        const bool takes_argv =
            parameters.size() == 2 && parameters[0].type.plain == "int*" && parameters[1].type.plain == "char***";
        if (unit.symbols.strong.contains(function.symbol) && (parameters.empty() || takes_argv) &&
            !name.starts_with("mpi_") &&
            std::ranges::any_of(endings, [&](const std::string& ending) { return name.ends_with(ending); }))
          found.emplace_back(&unit, &function);
      }
    }
    if (found.empty()) return "";
    const auto [unit, function] = found.front();
    const std::string name = callable_name(*function);
    std::string call = function->parameters.empty()
                           ? name + "();"
                           : fmt::format("int argc = 0; char* none = 0; char** argv = &none; {}(&argc, &argv);", name);
    if (found.size() == 1 && choice_.take(*unit)) {
      call = declared({unit, function, call});
      if (why_it_fails(string_key(key, call)).empty()) return string_key(key, call);
    }
    return as_comment(fmt::format("Unsure whether each rank must run this:\n{}", string_key(key, call)));
  }

  void give_handle(Recognition& entry) {
    const std::optional<HandleLife> life = entry.handle ? life_of(*entry.handle, survey_) : std::nullopt;
    if (!life || !choice_.take(*life->setup.unit) || !choice_.take(*life->cleanup.unit)) return;
    entry.comm_setup = declared(life->setup);
    entry.comm_cleanup = declared(life->cleanup);
    entry.doubt.clear();
  }

  // The function's header joins `headers`. If it has none, the statement gets a declaration.
  std::string declared(const Statement& statement) {
    const fs::path header =
        statement.unit->is_header ? statement.unit->path : survey_.header_declaring(callable_name(*statement.function));
    if (header.empty()) return statement.function->declaration() + "; " + statement.text;
    headers_.insert(relative(header));
    return statement.text;
  }

  // Empty if the statements compile, and reach the functions as the sources have it.
  [[nodiscard]] std::string why_it_fails(const std::string& keys) const {
    try {
      const Project project = parse_project(code_keys() + keys, survey_.directory / usual_project_file);
      const fs::path glue = compilation_.output.parent_path() / "statements";
      write_whole(glue, glue_source(project));
      const Attempt attempt =
          compile_each({{glue, glue_flags(project), is_glue_cxx(project)}}, project.cflags, compilation_).front();
      if (!attempt.error.empty()) return first_error_in(attempt.error);
      for (const std::string& symbol : elf_symbols(attempt.object).needed) {
        const auto defines_it = [&](const Unit& unit) { return unit.symbols.defined.contains(symbol); };
        const auto has_name = [name = function_name_of(symbol)](const Unit& unit) {
          return std::ranges::any_of(unit.functions, [&](const DescribedFunction& each) {
            return each.is_external && callable_name(each) == name;
          });
        };
        if (std::ranges::none_of(survey_.units, defines_it) && std::ranges::any_of(survey_.units, has_name))
          return R"(it may need extern "C")";
      }
      return "";
    } catch (const InputError& error) {
      return first_error_in(error.what());
    }
  }

  // They are compiled one by one only to learn which fail.
  void try_calls() {
    const auto has_call = [](const Candidate& each) { return each.is_ready() && !each.entry.call.empty(); };
    std::string all;
    for (const Candidate& candidate : candidates_)
      all += has_call(candidate) ? entry_text(candidate.entry, candidate.name) : "";
    if (all.empty() || why_it_fails(all).empty()) return;
    for (Candidate& candidate : candidates_) {
      const std::string why = has_call(candidate) ? why_it_fails(entry_text(candidate.entry, candidate.name)) : "";
      if (!why.empty()) candidate.entry.doubt = "cannot be called like this: " + why;
    }
  }

  [[nodiscard]] std::string code_keys() const {
    const auto flags = transformed(survey_.cflags, [&](const auto& flag) { return "-I" + relative(flag.substr(2)); });
    const bool has_commands = !survey_.commands.empty();
    const std::string sources = list_key("sources", choice_.patterns());
    return (has_commands ? string_key("compile_commands", relative(survey_.commands)) : "") +
           (has_commands && choice_.can_take_all() ? ""
            : sources.empty() && has_commands      ? "sources = []\n"
                                                   : sources) +
           list_key("cflags", flags) + list_key("headers", headers_) +
           (engine_.is_simulated ? "" : string_key("engine", std::string(engine_.name)));
  }

  // The longest start or end of its name that stands for the most functions like it, and for none that must not run.
  [[nodiscard]] std::string pattern_for(const Candidate& candidate) const {
    const auto has_pattern = [](const Candidate& each) { return each.is_ready() && each.entry.call.empty(); };
    const std::string& name = candidate.name;
    std::pair<int, std::string> best = {1, name};
    if (file_.ready < fewest_for_patterns || !has_pattern(candidate)) return name;
    std::vector<std::string> patterns;
    for (std::size_t length = name.size() - 1; length > 0; --length) {
      if (name[length - 1] == '_' || name[length - 1] == ':') patterns.push_back(name.substr(0, length) + "*");
      if (name[name.size() - length] == '_') patterns.push_back("*" + name.substr(name.size() - length));
    }
    for (const std::string& pattern : patterns) {
      int alike = 0;
      bool takes_other = false;
      for (const Candidate& other : candidates_) {
        if (!is_named_by(other.function->symbol, pattern)) continue;
        const bool is_alike = has_pattern(other) && entry_text(other.entry, name) == entry_text(candidate.entry, name);
        alike += static_cast<int>(is_alike);
        takes_other |= !is_alike && conversion_to(*other.function, candidate.entry.operation);
      }
      if (!takes_other && alike > best.first) best = {alike, pattern};
    }
    return best.second;
  }

  [[nodiscard]] std::string entries_text() const {
    std::string text;
    std::vector<std::pair<std::string, Operation>> written;
    for (const Candidate& candidate : candidates_) {
      const Recognition& entry = candidate.entry;
      const auto covers_it = [&](const auto& each) {
        return each.second == entry.operation && is_named_by(candidate.function->symbol, each.first);
      };
      if (!candidate.is_ready()) {
        text += "\n" +
                as_comment(fmt::format("Unsure: {} in {}\n{}.\n{}", candidate.function->declaration(),
                                       relative(candidate.unit->path), entry.doubt, entry_text(entry, candidate.name)));
      } else if (!entry.call.empty() || std::ranges::none_of(written, covers_it)) {
        text += "\n" + entry_text(entry, written.emplace_back(pattern_for(candidate), entry.operation).first);
      }
    }
    return !text.empty() ? text
                         : "\n" + as_comment("No function looks like a collective. An entry names one:\n" +
                                             entry_text({Operation::named("allreduce")}, "my_allreduce"));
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
  const Compilation& compilation_;
  const EngineRow& engine_;
  SourceChoice choice_;
  std::vector<Candidate> candidates_;
  std::set<std::string> headers_;
  FirstFile file_;
};

}  // namespace

// The first engine that is installed, and that has all of MPI that the sources use.
FirstFile first_project_file(const fs::path& directory, int jobs) {
  std::optional<FirstFile> file;
  for (const EngineRow& engine : engines) {
    const TemporaryDirectory workspace;
    Compilation compilation{.output = workspace.path() / "unused.so", .jobs = jobs};
    if (engine.is_simulated && *build_paths::simgrid_version == '\0') continue;
    if (file && !engine.has_large_counts) break;
    try {
      if (!engine.is_simulated) compilation.real_mpi_flags = MpiLibrary(engine).compiler_flags;
    } catch (const InputError&) {
      continue;
    }
    Survey survey(directory, compilation);
    file = FirstFileWriter(survey, compilation, engine).write();
    if (std::ranges::all_of(survey.failures,
                            [&](const auto& failure) { return obstacle_in(failure.second, engine).empty(); }))
      break;
  }
  if (!file) throw InputError("there is no MPI to compile the sources with; install libsimgrid-dev and build again");
  return *file;
}

}  // namespace collcheck
