#include "driver/cli/options.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <random>

#include "build_paths.hpp"
#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "driver/system/shell_words.hpp"

namespace collcheck {
namespace {

using Text = const std::string&;

// Adds options to one command.
struct Adder {
  // `target` is a variable, or a function that takes the text.
  template <class Target>
  CLI::Option* operator()(const char* name, const std::string& type, Target&& target, const char* help) const {
    if constexpr (std::is_invocable_v<Target, Text>) {
      return command.add_option_function<std::string>(name, target, help)->type_name(type);
    } else {
      // Each occurrence of a list's option takes one value, so that it cannot swallow the targets that follow.
      return command.add_option(name, target, help)->type_name(type)->allow_extra_args(false);
    }
  }

  template <class T>
  CLI::Option* number(const char* name, T& value, std::int64_t low, std::int64_t high, const char* help) const {
    return (*this)(
        name, "N", [=, &value](Text text) { value = parse_number(text, name, low, high); }, help);
  }

  CLI::Option* flag(const char* name, bool& value, const char* help) const {
    return command.add_flag(name, value, help);
  }

  // The help lists the options that follow under this heading.
  void start_group(const char* heading) const { command.option_defaults()->group(heading); }

  CLI::App& command;
};

void add_code_options(Adder add, UserCode& user) {
  add.start_group("Your own code");
  add("--project", "FILE", user.project, "A project file (default: collcheck.toml, if it is there)");
  add("--source", "FILE", user.sources, "A C or C++ file with your collective (repeats)");
  add("--library", "FILE.so", user.library, "A prebuilt shared object instead")->excludes("--source");
  add("--entry", "COLLECTIVE=SYMBOL", user.entries, "A function to check (repeats)");
  add("--cleanup", "SYMBOL", user.cleanup, "A void(void) function that releases what is kept for the process");
  add("--cflags", "FLAGS", user.cflags, "Includes, defines and libraries for --source");
  add("--restrict", "CONDITION", user.restrictions,
      "What your code needs, such as pow2_ranks=yes or noncommutative=no (repeats)");
  add.flag("--allow-kept", user.allow_kept, "What is made once and kept for the process is no leak");
  add("--colls", "DIR", user.colls, "Take the bundled algorithms from this directory");
}

void add_listing_options(Adder add, Options& options) {
  add.start_group("Reports");
  add("--json", "FILE", options.json, "Write full details as JSON (here and below, - is standard output)");
  add("--suppressions", "FILE", options.suppression_files, "Treat the faults in this file as known (repeats)");
  add.flag("--no-suppressions", options.no_suppressions, "Ignore the project's and the shipped lists of known faults");
  add.flag("--show-known", options.show_known, "Print known faults too");
}

void add_engine_option(Adder add, Options& options) {
  const auto set_engine = [&](Text text) { options.engine = &engine_named(text); };
  add("--engine", fmt::to_string(fmt::join(names_in(engines), "|")), set_engine, "What runs bundled and user targets");
}

std::size_t parse_memory(Text text) {
  constexpr std::int64_t most = 1 << 30;
  const std::string unit = lower_case(text.substr(std::min(text.find_first_not_of("0123456789"), text.size())));
  const int shift = unit.empty() || unit == "m" || unit == "mib" ? 20 : unit == "g" || unit == "gib" ? 30 : 0;
  if (shift == 0 || unit.size() == text.size())
    throw InputError("--memory takes a size such as 512M or 4G, not '{}'", text);
  return static_cast<std::size_t>(parse_number(text.substr(0, text.size() - unit.size()), "--memory", 1, most))
         << shift;
}

void add_checking_options(Adder add, Options& options) {
  constexpr int most_jobs = 1024;
  const auto set_memory = [&](Text text) { options.memory = parse_memory(text); };
  const auto set_tool = [&](Text text) { options.tool = static_cast<Tool>(parse_choice(text, "tool", tool_names)); };
  add.number("-j,--jobs", options.jobs, 1, most_jobs, "Worker processes (default: one for each core)");
  add("--memory", "SIZE", set_memory, "For all workers together, such as 512M or 4G (default: 3/4 of the machine's)");
  add("--tool", "native|asan|valgrind", set_tool, "What watches the memory");
  add_engine_option(add, options);
  add("--launcher", "COMMAND", options.launcher,
      "A cluster's srun or mpiexec line, to start real ranks with (default: on this machine)");
  add_listing_options(add, options);
  add("--junit", "FILE", options.junit, "Write JUnit XML, for CI systems");
  add.flag("-v,--verbose", options.verbose, "Print every step and place, and the account of each target");
  add("--sarif", "FILE", options.sarif, "Write SARIF, so that a pull request marks each line");
  add("--html", "FILE", options.html, "Write one self-contained page");
  add("--write-suppressions", "FILE", options.write_suppressions, "Record the findings as known");
  add("--write-cases", "FILE", options.write_cases, "Add the new findings' cases to this file");
  add.flag("--fail-on-unused", options.fail_on_unused, "Exit 1 if a suppression matches nothing");
  add_code_options(add, options.user);
  add.command.footer("Keys of a case:\n" + keys_help());
}

Shard parse_shard(Text text) {
  const std::vector<std::string_view> parts = split(text, '/');
  if (parts.size() != 2) throw InputError("--shard takes I/N, such as 1/4, not '{}'", text);
  const std::int64_t count = parse_number(parts[1], "the number of shards", 1, 1'000'000);
  return {static_cast<std::uint64_t>(parse_number(parts[0], "the shard", 1, count) - 1),
          static_cast<std::uint64_t>(count)};
}

std::uint64_t parse_seed(Text text) {
  if (text == "random") return std::random_device()();
  return static_cast<std::uint64_t>(parse_number(text, "--seed (or 'random')", 0, INT64_MAX));
}

std::set<std::string> parse_injections(const std::vector<std::string>& words) {
  const std::vector<std::string> choices = {"alloc", "mpi", "none"};
  std::set<std::string> given;
  for (const std::string& word : words) given.insert(choices[parse_choice(word, "--inject value", choices)]);
  if (given.contains("none") && given.size() > 1) throw InputError("--inject none excludes the other kinds");
  return given;
}

void add_search_options(Adder add, Options& options) {
  const auto set_seed = [&](Text text) { options.seed = parse_seed(text); };
  const auto set_shard = [&](Text text) { options.shard = parse_shard(text); };
  add.command.add_option("targets", options.arguments,
                         "FAMILY/COLLECTIVE/ALGORITHM, with globs (default: your own, else bundled and simgrid)");
  add.number("--cases", options.budget.cases, 0, INT64_MAX / 2, "Cases for each target");
  add("--time", "SECONDS", options.budget.seconds, "Seconds for each target")
      ->check(CLI::Range(0.001, 1e9))
      ->excludes("--cases");
  add("--seed", "N|random", set_seed, "What the cases follow from (default: 1)");
  add("--set", "KEY=VALUE", options.settings,
      "Pin a key, or give a range, a list or a condition: ranks=2..16, op=sum|max, derived=no (repeats)");
  add("--shard", "I/N", set_shard, "Run part I of N");
  add("--only-changed", "FILE", options.only_changed,
      "Skip the targets that are unchanged since a green run with this file");
  add.flag("--drop-unused", options.drop_unused, "Take the entries of mended faults out of your suppression files")
      ->group("Reports");
}

// A new option counts until it is listed here. The files that some of these name count by their content.
std::vector<std::string> deciding_words(const CLI::App& command) {
  const auto others = {"targets",        "--jobs",         "--json",    "--junit",  "--html",    "--show-known",
                       "--write-cases",  "--only-changed", "--project", "--source", "--library", "--entry",
                       "--suppressions", "--sarif",        "--lcov",    "--verbose"};
  std::vector<std::string> words;
  for (const CLI::Option* option : command.get_options()) {
    if (option->count() == 0 || contains(others, option->get_name())) continue;
    words.push_back(option->get_name());
    append(words, option->results());
  }
  return words;
}

// A shell would take a=b/collcheck for an assignment.
std::string program_as_typed(const std::string& path) {
  const bool may_assign = path.find('=') < path.find('/') && path.find('/') != std::string::npos;
  return readable_word(may_assign ? "./" + path : path);
}

// CLI11 only says that the word was not expected.
[[noreturn]] void explain_extras(const CLI::App& app) {
  const std::string word = app.remaining(true).front();
  std::vector<std::string> names;
  if (app.get_subcommands().empty()) {
    for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
    throw InputError(
        "{}", word.starts_with('-') ? "a command must come before " + word : unknown_name("command", word, names));
  }
  const CLI::App* command = app.get_subcommands().front();
  for (const CLI::Option* option : command->get_options()) {
    if (option->nonpositional()) names.push_back(option->get_name());
  }
  throw InputError("{}: {}", command->get_name(), unknown_name("option", word, names));
}

}  // namespace

std::optional<Options> parse_options(int argc, const char* const* argv) {
  Options options;
  const char* launcher = std::getenv("COLLCHECK_COMMAND");
  options.program = launcher != nullptr ? launcher : program_as_typed(argv[0]);

  CLI::App app("Checks MPI collectives for leaks, memory errors and wrong results.", "collcheck");
  app.set_version_flag("--version", std::string("collcheck ") + build_paths::version);
  app.require_subcommand(0, 1);
  app.footer("Exit status: 0 nothing new, 1 new findings, 2 bad input, 3 not all could be checked, 130 interrupted.");

  app.add_subcommand("init", "Write a first project file, collcheck.toml, from a project's sources")
      ->add_option("directory", options.arguments, "The project's top (default: here)")
      ->expected(0, 1);

  const Adder list{*app.add_subcommand("list", "Show the targets, with their restrictions and known faults")};
  list.command.add_option("targets", options.arguments, "FAMILY/COLLECTIVE/ALGORITHM, with globs");
  add_engine_option(list, options);
  add_listing_options(list, options);
  add_code_options(list, options.user);

  const Adder run{*app.add_subcommand("run", "Check targets on generated cases")};
  add_search_options(run, options);
  run.flag("--exhaustive", options.exhaustive,
           "Every layout, root and in-place choice up to 5 ranks, for each class of data")
      ->excludes("--cases", "--time");
  run("--lcov", "FILE", options.lcov, "Write which lines were reached, for genhtml and CI services");
  run("--corpus", "DIR", options.corpus, "Where --time keeps the cases that reached new code, and goes on from")
      ->needs("--time");
  add_checking_options(run, options);
  run.start_group("Reports");
  run.flag("--regroup", options.regroup, "Make one entry of the known faults that have one cause")
      ->needs("--write-suppressions");

  const Adder replay{*app.add_subcommand("replay", "Check given cases")};
  replay.command.add_option("cases", options.arguments, "Case lines in quotes, or files of them")->required();
  replay.number("--repeat", options.repeat, 1, INT32_MAX, "Make each case's calls this often, with fresh data");
  replay.flag("--debug", options.debug, "Then run the one case under gdb, stopped at its fault");
  add_checking_options(replay, options);

  const Adder paths{
      *app.add_subcommand("paths", "Show how each scratch buffer is freed, also when allocations and messages fail")};
  std::vector<std::string> injections;
  add_search_options(paths, options);
  paths("--inject", "alloc|mpi|none", injections,
        "What to fail (repeats; default: both in bundled code and yours, alloc on real ranks, none in SimGrid's)");
  add_checking_options(paths, options);

  const Adder reproduce{
      *app.add_subcommand("export", "Write a case as an MPI program that needs nothing of collcheck")};
  reproduce.command.add_option("case", options.arguments, "A case line in quotes")->required()->expected(1);
  reproduce("-o,--output", "FILE.c", options.output,
            "The program, or - for standard output; files that its commands need go beside it")
      ->required();
  add_engine_option(reproduce, options);
  add_code_options(reproduce, options.user);

  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) throw InputError("give a command\n\n{}", app.help());
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ExtrasError&) {
    explain_extras(app);
  } catch (const CLI::ParseError& error) {
    throw InputError("{}", error.what());
  }
  options.command = app.get_subcommands().front()->get_name();
  options.inject = parse_injections(injections);
  options.deciding_words = deciding_words(*app.get_subcommands().front());
  if (!options.only_changed.empty() && !options.write_suppressions.empty())
    throw InputError("--only-changed excludes --write-suppressions, which needs every target's cases");
  return options;
}

}  // namespace collcheck
