#include <fmt/format.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "engine/interruption.hpp"
#include "export/c_program.hpp"
#include "export/exported_code.hpp"
#include "export/launch.hpp"
#include "export/opening_comment.hpp"
#include "model/case_line.hpp"
#include "model/errors.hpp"
#include "report/output_file.hpp"
#include "run/replay.hpp"

namespace collcheck {
namespace {

// smpirun splits and evaluates the names that it is given.
std::string harmless_stem(const std::filesystem::path& program) {
  std::string stem = program.stem();
  std::replace_if(
      stem.begin(), stem.end(), [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '-'; }, '_');
  if (stem.starts_with('-')) stem.front() = '_';
  return stem;
}

// smpirun has an option only for a collective with a choice of algorithms.
std::vector<InnerChoice> algorithms_to_select(const Case& c, const Catalog& catalog) {
  std::vector<InnerChoice> choices = c.inner;
  if (c.target.is_stock_simgrid() && c.target.operation.form == Form::blocking && !c.target.is_binding())
    choices.push_back({c.target.operation.collective, c.target.algorithm});
  std::erase_if(choices, [&](const InnerChoice& choice) {
    const std::size_t default_and_binding = 2;
    return catalog.select({fmt::format("simgrid/{}/*", choice.collective->name)}).size() <= default_and_binding;
  });
  return choices;
}

void refuse_to_replace_sources(const std::filesystem::path& program, const UserCode& user) {
  for (const std::string& source : user.sources) {
    std::error_code absent;
    if (std::filesystem::equivalent(program, source, absent))
      throw InputError("-o {} would replace the source that is checked", program.string());
  }
}

}  // namespace

ExitCode export_command(const Options& options) {
  const std::filesystem::path program = options.output;
  const Case c = parse_case(options.arguments.front());
  if (program.extension() != ".c") throw InputError("-o takes the name of a .c file, not '{}'", options.output);
  require_writable(program);
  refuse_to_replace_sources(program, options.user);

  Session session(options);
  session.catalog().require_algorithms(c);
  Replay replay{{c}, {session.catalog().find(c.target)}};
  const SuppressionSet none = session.load_suppressions(replay.targets, false);
  session.prepare(replay.targets);
  Results& results = session.results();
  const std::string outcome = replay.run(session.crew(), none, results).front();
  if (is_interrupted()) return exit_interrupted;

  Reproducer reproducer{c, program.filename(), harmless_stem(program), results.library, results.findings};
  if (const auto& refusals = results.targets.front().refusals; !refusals.empty())
    reproducer.refusal = refusals.begin()->first;
  reproducer.algorithms = algorithms_to_select(c, session.catalog());
  if (c.target.is_loaded_code()) reproducer.code = exported_code(replay.targets.front(), options.user);

  const std::filesystem::path beside = program.parent_path() / reproducer.stem;
  write_whole(beside.string() + ".xml", platform_file(c));
  write_whole(beside.string() + ".hosts", host_file(c));
  write_whole(program, opening_comment(reproducer) + c_program(reproducer));
  fmt::print("collcheck's verdict: {}\nwrote {}, and {}.xml and {}.hosts beside it; in that directory, run:\n  {}\n",
             outcome, one_line_word(options.output), reproducer.stem, reproducer.stem,
             fmt::join(launch_commands(reproducer), "\n  "));
  for (const std::string& caveat : caveats_of(reproducer)) fmt::print("note: {}\n", caveat);
  return exit_clean;
}

}  // namespace collcheck
