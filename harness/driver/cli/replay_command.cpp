#include <fmt/format.h>

#include "common/basics/errors.hpp"
#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"
#include "common/keys/case_line.hpp"
#include "driver/cli/commands.hpp"
#include "driver/cli/debugging.hpp"
#include "driver/run/replay.hpp"
#include "driver/system/interruption.hpp"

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
