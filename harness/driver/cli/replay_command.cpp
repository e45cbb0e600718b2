// `replay`, and its --debug.
#include <fmt/format.h>

#include <cstdio>
#include <cstdlib>

#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "driver/cli/session.hpp"
#include "driver/run/campaign.hpp"
#include "driver/system/child_process.hpp"
#include "driver/system/interruption.hpp"
#include "driver/system/output_file.hpp"

namespace collcheck {
namespace {

bool looks_like_case_line(std::string_view argument) {
  const std::string start = lower_case(trim(argument));
  return argument.find('=') != std::string_view::npos || std::ranges::any_of(families, [&](const Family& family) {
           return start.starts_with(fmt::format("{}/", family.name));
         });
}

// Nothing runs unless every line is right.
Replay read_cases(const std::vector<std::string>& arguments, Catalog& catalog) {
  Replay replay;
  const auto add = [&](std::string_view line, int /*number*/) {
    const Case& c = replay.cases.emplace_back(catalog.read_case(line));
    if (!contains(replay.targets, c.target, &Target::name))
      replay.targets.emplace_back(catalog.find(c.target)).has_large_counts = c.call.large_count;
  };
  for (const std::string& argument : arguments) {
    std::error_code too_long;
    if (std::filesystem::exists(argument, too_long) || !looks_like_case_line(argument)) {
      for_each_line(read_text_file(argument), argument, add);
    } else if (argument.find('/') > argument.find('=') && !replay.cases.empty()) {
      throw InputError("'{:.100}' is no case line; put each whole line in quotes", argument);
    } else {
      add(argument, 0);
    }
  }
  return replay;
}

std::string moment_phrase(const event::Stopped& stop, const Fault& fault) {
  using At = event::Stopped::At;
  if (stop.at == At::allocation) return "where it allocates the block";
  if (stop.at != At::last_pass)
    return stop.frame != 0 ? "at the fault" : "where collcheck sees the fault, outside the checked code";
  if (fault.location.empty()) return "at its last MPI call, allocation or write of a result before the fault shows";
  return fmt::format("the last time that it gets to {} before the fault shows", fault.location);
}

// Those of the C++ library, say, between the site and the line that the report names.
std::ptrdiff_t plumbing_frames(const Stack& site, Symbolizer& symbolizer) {
  if (!symbolizer.can_read(site)) return 0;
  const auto named =
      std::ranges::find_if(site, [&](const CodeAddress& address) { return !symbolizer.frame(address).is_plumbing; });
  return named == site.end() ? 0 : named - site.begin();
}

// system() leaves the terminal, and Ctrl-C, to gdb.
void attach_gdb(const event::Stopped& stop, std::ptrdiff_t plumbing) {
  const TemporaryDirectory directory;
  const std::string script = directory.path() / "commands";
  // Without the source of the frame that has stopped the process, which is of no interest.
  std::string commands = fmt::format(
      "set confirm off\nhandle SIGSTOP nostop noprint nopass\nset print frame-info short-location\n"
      "attach {}\nset print frame-info auto\n",
      stop.process);
  if (stop.frame != 0)
    commands += fmt::format("while $pc != {:#x}\nup-silently\nend\nup-silently {}\nframe\n", stop.frame, plumbing);
  write_whole(script, commands);
  std::fflush(stdout);
  if (std::system(("exec gdb --quiet --command " + shell_quote(script)).c_str()) < 0)
    throw HarnessError("cannot start gdb");
}

void require_debuggable(const Options& options, const Replay& replay) {
  if (replay.cases.size() != 1) throw InputError("--debug takes one case, not {}", replay.cases.size());
  if (const EngineRow& engine = *replay.targets.front().engine; !engine.takes_debugger) {
    throw InputError("--debug needs the simulator, and does not work on {}; `export` writes a program to debug there",
                     engine.title);
  }
  if (options.tool != Tool::native) throw InputError("--debug does not work with --tool {}", name_of(options.tool));
  require_program("gdb", "gdb");
}

// Returns when the user has left gdb. A new finding comes before a known one.
void debug_first_fault(const Replay& replay, const Results& results, Symbolizer& symbolizer) {
  const std::vector<Finding>& findings = results.findings;
  if (findings.empty()) return fmt::print("--debug: the case shows no fault to stop at\n");
  const auto first_new = std::ranges::find_if(findings, &Finding::is_new);
  const Finding& finding = first_new == findings.end() ? findings.front() : *first_new;
  const Symptom& symptom = finding.fault.symptom;
  RunOptions options =
      thorough({.repeat = replay.repeat, .trace = replay.repeat == 1, .stop_at = symptom.kind, .debug = true});
  if (!symptom.places.empty()) options.debugged_site = symptom.places.front().stack;
  bool has_stopped = false;
  make_debugging_engine([&](const event::Stopped& stop) {
    has_stopped = true;
    fmt::print("\n--debug: for the {}, {} is stopped {}\n", name_of(finding.kind()),
               symptom.rank < 0 ? "the case" : fmt::format("rank {}", symptom.rank),
               moment_phrase(stop, finding.fault));
    attach_gdb(stop, plumbing_frames(options.debugged_site, symbolizer));
  })->run(std::span(&finding.c, 1), replay.targets.front().code, options);
  if (!has_stopped)
    fmt::print("--debug: the case ran to its end with no moment at which the {} shows\n", name_of(finding.kind()));
}

}  // namespace

ExitCode replay_command(const Options& options) {
  Session session(options);
  Replay replay = read_cases(options.arguments, session.catalog());
  if (replay.cases.empty())
    throw HarnessError("nothing was checked: there is no case in {}", fmt::join(options.arguments, ", "));
  if (options.debug) require_debuggable(options, replay);
  replay.repeat = options.repeat;
  replay.find_needs = !options.write_suppressions.empty();
  const SuppressionSet known = session.load_suppressions(replay.targets, false);
  session.prepare(replay.targets);
  PassHistory history = session.pass_history();
  replay.history = &history;
  const std::vector<std::string> outcomes = replay.run(session.thread_pool(), known, session.results());
  for (std::size_t index = 0; index < outcomes.size() && outcomes.size() > 1; ++index) {
    if (!outcomes[index].empty())
      show(stdout, fmt::format("{:<15} {}\n", outcomes[index], case_line(replay.cases[index])));
  }
  if (outcomes.size() > 1) show(stdout, "\n");
  const ExitCode verdict = session.finish(replay.targets, history);
  if (options.debug && verdict != exit_interrupted) debug_first_fault(replay, session.results(), session.symbolizer());
  return verdict;
}

}  // namespace collcheck
