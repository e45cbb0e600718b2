#include "driver/cli/debugging.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "driver/engine/engine.hpp"
#include "driver/system/child_process.hpp"
#include "driver/system/installation.hpp"
#include "driver/system/output_file.hpp"

namespace collcheck {
namespace {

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

}  // namespace

void require_debuggable(const Options& options, const Replay& replay) {
  if (replay.cases.size() != 1) throw InputError("--debug takes one case, not {}", replay.cases.size());
  if (const EngineRow& engine = *replay.targets.front().engine; !engine.takes_debugger) {
    throw InputError("--debug needs the simulator, and does not work on {}; `export` writes a program to debug there",
                     engine.title);
  }
  if (options.tool != Tool::native) throw InputError("--debug does not work with --tool {}", name_of(options.tool));
  require_program("gdb", "gdb");
}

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

}  // namespace collcheck
