#include <fmt/format.h>

#include "common/basics/errors.hpp"
#include "driver/cli/session.hpp"
#include "driver/export/reproducer.hpp"
#include "driver/run/campaign.hpp"
#include "driver/system/interruption.hpp"
#include "driver/system/output_file.hpp"
#include "driver/system/shell_words.hpp"

namespace collcheck {
namespace {

// smpirun splits and evaluates the names that it is given.
std::string harmless_stem(const std::filesystem::path& program) {
  std::string stem = program.stem();
  std::ranges::replace_if(
      stem, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '-'; }, '_');
  if (stem.starts_with('-')) stem.front() = '_';
  return stem;
}

// smpirun has an option only for a collective with a choice of algorithms.
std::vector<InnerChoice> algorithms_to_select(const Case& c, Catalog& catalog) {
  std::vector<InnerChoice> choices = c.inner;
  if (c.target.family->has_binding && c.target.operation.form == Form::blocking && !c.target.is_binding())
    choices.push_back({c.target.operation.collective, c.target.algorithm});
  std::erase_if(choices, [&](const InnerChoice& choice) {
    const std::size_t default_and_binding = 2;
    return catalog.select({fmt::format("simgrid/{}/*", choice.collective->name)}).size() <= default_and_binding;
  });
  return choices;
}

// The same communicator on the same nodes, in a world whose nodes hold consecutive ranks, as mpiexec places them.
Case with_consecutive_nodes(const Case& c) {
  if (std::ranges::is_sorted(c.nodes)) return c;
  Case sorted = c;
  std::ranges::sort(sorted.nodes);
  sorted.comm = CommKind::listed;
  sorted.members.resize(c.comm_size());
  for (int rank = 0; rank < c.comm_size(); ++rank) {
    const auto node = c.nodes.begin() + c.world_rank_of(rank);
    const auto first_there = std::ranges::find(sorted.nodes, *node) - sorted.nodes.begin();
    sorted.members[rank] = static_cast<int>(first_there + std::count(c.nodes.begin(), node, *node));
  }
  return sorted;
}

// One node needs no options, so it is best wherever it shows the same.
void lay_out_for_mpiexec(Reproducer& reproducer, Session& session, const std::vector<Target>& targets) {
  Case& c = reproducer.c;
  Case together = c;
  std::ranges::fill(together.nodes, 0);
  if (!reproducer.findings.empty() && node_sizes(c.nodes).size() > 1) {
    Results there;
    const SuppressionSet none;
    Replay{{together}, targets}.run(session.thread_pool(), none, there);
    const auto signature = [](const Finding& finding) { return finding.fault.signature; };
    reproducer.is_moved_to_one_node =
        transformed(there.findings, signature) == transformed(reproducer.findings, signature);
  }
  c = reproducer.is_moved_to_one_node ? together : with_consecutive_nodes(c);
  // What is lost for each communicator would be lost only once on MPI_COMM_WORLD.
  if (reproducer.shows(Kind::leak) && c.comm == CommKind::world) c.comm = CommKind::dup;
}

}  // namespace

ExitCode export_command(const Options& options) {
  // Nothing can lie beside a stream.
  const bool has_directory = std::filesystem::path(options.output).extension() == ".c";
  if (!has_directory && (options.output.empty() || !is_stream(options.output)))
    throw InputError("-o takes the name of a .c file, or -, not '{}'", options.output);
  const std::filesystem::path program = has_directory ? options.output : "bug.c";
  Session session(options);
  const Case c = session.catalog().read_case(options.arguments.front());
  Replay replay{{c}, {session.catalog().find(c.target)}};
  replay.targets.front().has_large_counts = c.call.large_count;
  if (const Refusal refusal = why_out_of_reach(replay.targets.front(), c); !refusal.empty())
    throw InputError("the case is unsupported: {}", refusal.why);
  const SuppressionSet none = session.load_suppressions(replay.targets, false);
  session.prepare(replay.targets);
  if (const std::string& why = replay.targets.front().obstacle; !why.empty()) throw HarnessError("{}", why);
  Results& results = session.results();
  const std::string outcome = replay.run(session.thread_pool(), none, results).front();
  if (is_interrupted()) return exit_interrupted;

  Reproducer reproducer{c, program.filename(), harmless_stem(program), results.library, results.findings};
  if (const auto& refusals = results.targets.front().refusals; !refusals.empty())
    reproducer.refusal = refusals.begin()->first.why;
  reproducer.algorithms = algorithms_to_select(c, session.catalog());
  if (c.target.family->is_loaded())
    reproducer.code = exported_code(replay.targets.front(), c, session.catalog(), reproducer.stem);

  reproducer.given_line = case_line(c);
  reproducer.is_plain = c.comm == CommKind::world && !c.call.type.is_derived() && !c.call.alt_type &&
                        !is_user_op(c.call.op) && c.call.ignored == Ignored::valid;
  reproducer.real_library = session.catalog().real_library_of(c.target);
  if (reproducer.real_library != nullptr) lay_out_for_mpiexec(reproducer, session, replay.targets);
  if (is_interrupted()) return exit_interrupted;

  std::map<std::string, std::string> files = files_beside(reproducer);
  if (!has_directory) std::swap(files, reproducer.unwritten_files);
  for (const auto& [name, text] : files) {
    const std::filesystem::path file = program.parent_path() / name;
    require_writable(file);
    if (is_same_file(file, program) || (std::filesystem::is_regular_file(file) && !is_exported(file))) {
      throw InputError("{} would also replace {}, which export has not written; give another name",
                       option_words("-o", program.string()), readable_word(file.string()));
    }
  }
  std::string written = has_directory ? one_line_word(options.output) : "the program; save it as bug.c";
  for (const auto& [name, text] : files) {
    write_whole(program.parent_path() / name, text);
    written += (name == files.begin()->first ? ", and beside it " : " and ") + name;
  }
  write_whole(options.output, c_program(reproducer));
  fmt::print("collcheck's verdict: {}\nwrote {}; in that directory, run:\n  {}\n", outcome, written,
             fmt::join(launch_commands(reproducer), "\n  "));
  for (const std::string& caveat : caveats_of(reproducer)) fmt::print("note: {}\n", caveat);
  return exit_clean;
}

}  // namespace collcheck
