// `run` and `paths`: which cases each target gets.

#include "common/basics/system_limits.hpp"
#include "common/model/layout.hpp"
#include "driver/cli/green_record.hpp"
#include "driver/cli/session.hpp"
#include "driver/paths/paths.hpp"
#include "driver/run/campaign.hpp"
#include "driver/search/searches.hpp"

namespace collcheck {
namespace {

// The user's budget, or else that many cases.
Budget budget_or(const Options& options, std::uint64_t cases) {
  return options.budget.cases || options.budget.seconds ? options.budget : Budget{cases, {}};
}

std::uint64_t default_cases(const Target& target, const Settings& settings, Tool tool) {
  // A huge case takes seconds.
  if (settings.makes_huge(target.name))
    return target.name.family->is_users || target.name.algorithm == "default" ? 16 : 6;
  const Effort& effort = target.name.family->effort;
  if (!target.engine->has_dear_processes()) return effort.cases / target.name.cost();
  const bool has_choices = target.name.algorithm == "default" && target.name.operation.form == Form::blocking;
  const std::uint64_t cases = has_choices ? effort.dear_cases_of_default : effort.dear_cases;
  return tool == Tool::native ? cases : cases / 5;
}

// What the user has ruled out, and what the engine or the machine could not take.
Admissible bounds_of(const Options& options, const Target& target, const Settings& settings) {
  // Each simulated rank has a copy of the code.
  constexpr std::uintmax_t most_bytes_of_copies = std::uintmax_t{1} << 30;
  constexpr int most_dear_rounds = 1000;
  const std::uintmax_t code_bytes = target.code.library.empty() ? 0 : std::filesystem::file_size(target.code.library);
  const bool is_cramped = options.tool != Tool::native || address_limit();

  return [=, &target](const Case& c) {
    const bool is_large = is_heavy(c) || c.call.huge;
    // There a barrier waits for its late rank, and a library's own tags have no bound that collcheck can lower.
    const bool has_dear_rounds =
        target.engine->has_dear_processes() && (!c.call.operation->moves_data() || target.name.family->is_real_library);
    return settings.admits(c) && restriction_broken_by(target, c).empty() && why_out_of_reach(target, c).empty() &&
           !(is_large && (is_cramped || code_bytes * c.nodes.size() > most_bytes_of_copies)) &&
           (target.name.family->is_users || c.call.huge ||
            work_of(c) * static_cast<std::int64_t>(target.name.cost()) <= target.most_work) &&
           (!c.call.large_count || target.engine->has_large_counts) &&
           !(has_dear_rounds && c.rounds > most_dear_rounds);
  };
}

std::unique_ptr<Search> search_for(const Options& options, Session& session, const Target& target,
                                   const Settings& settings, const Generator& generator) {
  const Budget& given = options.budget;
  const std::uint64_t usual_cases = default_cases(target, settings, options.tool);
  const bool is_huge = settings.makes_huge(target.name);
  const bool is_whole =
      !options.exhaustive && target.obstacle.empty() && given.cases.value_or(usual_cases) >= usual_cases;
  const bool is_timed_guide = given.seconds && target.is_compiled;
  const Admissible bounds = bounds_of(options, target, settings);

  Searches series;
  series.push_back(options.exhaustive ? exhaustive_search(target.name, settings, options.shard)
                   : is_timed_guide
                       ? guided_search({target, generator, bounds, given, options.shard, options.seed}, options.corpus)
                       : std::make_unique<NumberedSearch>(generator, budget_or(options, usual_cases), options.shard));
  // Its rounds build on one another, so one shard has them all.
  const bool is_steered = is_whole && !is_huge && target.is_compiled && !is_timed_guide &&
                          options.tool != Tool::valgrind &&
                          stable_hash(target.name.text()) % options.shard.count == options.shard.index;
  if (is_steered) series.push_back(guided_search({target, generator, bounds, {}, {}, options.seed}));
  if (is_whole && !given.seconds) {
    const std::vector<Case> edges = edges_of(generator, bounds, is_huge);
    series.push_back(std::make_unique<NumberedSearch>([edges](std::uint64_t index) { return edges[index]; },
                                                      Budget{edges.size()}, options.shard, first_undrawn_order));
    if (target.most_work < Target().most_work)
      session.results().note_unchecked("the largest edges and steered cases, which a target gets if it is named",
                                       "the largest edges");
  } else if (!options.exhaustive) {
    session.results().note_unchecked("the edges, which come with no --time and at least the usual --cases",
                                     "the edges");
  }
  const bool tries_failures =
      is_whole && !is_huge && target.engine->fails_communications && options.tool == Tool::native;
  return whole_search(target, std::move(series), tries_failures, session.symbolizer());
}

std::unique_ptr<Search> path_search_for(const Options& options, Session& session, const Target& target,
                                        const Settings& settings, const Generator& generator) {
  const Effort& effort = target.name.family->effort;
  // A real rank's case costs dozens of simulated ones, and each failure a launch.
  constexpr std::uint64_t most_real_cases = 200;
  const std::uint64_t cases = target.engine->has_dear_processes() ? std::min(effort.traced_cases, most_real_cases)
                                                                  : effort.traced_cases / target.name.cost();
  const InjectionKinds inject = options.inject.empty()
                                    ? InjectionKinds{effort.fails_allocations, effort.fails_communications}
                                    : InjectionKinds{options.inject.contains("alloc"), options.inject.contains("mpi")};
  if (inject.communications && !target.engine->fails_communications)
    session.results().note_unchecked("failed MPI calls on real ranks");
  else if (inject.communications && !target.name.family->is_loaded())
    session.results().note_unchecked("failed communication in SimGrid's own algorithms, whose sends return no code");
  const auto admits = [&](const Case& c) { return settings.admits(c); };
  return path_search({target, generator, admits, budget_or(options, cases), options.shard}, inject,
                     session.symbolizer());
}

// Valgrind takes seconds to start each real rank.
bool wants_few_ranks(const Options& options, const Campaign& campaign) {
  const auto keys = {"ranks", "nodes", "comm", "root", "late"};
  const auto is_dear = [](const Target& target) { return target.engine->has_dear_processes(); };
  return options.tool == Tool::valgrind && std::ranges::any_of(campaign.targets, is_dear) &&
         std::ranges::none_of(keys, [&](const char* key) { return campaign.settings.has(key); });
}

}  // namespace

ExitCode search_command(Options options) {
  Campaign campaign;
  campaign.settings = Settings(options.settings, options.engine_of_loaded_code());
  Session session(options);
  GreenRecord green(options);
  campaign.targets = session.catalog().select(options.arguments);
  if (wants_few_ranks(options, campaign)) {
    options.settings.emplace_back("ranks=1..4");
    campaign.settings = Settings(options.settings, options.engine_of_loaded_code());
  }
  for (Target& target : campaign.targets) {
    // A run of hundreds of targets would spend most of its time on their few large cases.
    if (!target.named) target.most_work /= std::ssize(campaign.targets);
    target.has_large_counts = campaign.settings.pinned_call(target.name).large_count;
    const Generator generator = target.generator(campaign.settings, options.seed);
    // So that settings that contradict one another are refused before anything runs.
    constexpr std::uint64_t trials = 4;
    for (std::uint64_t index = 0; index < trials; ++index) session.catalog().require_algorithms(generator.at(index));
  }
  const SuppressionSet known = session.load_suppressions(campaign.targets, true);
  session.prepare(campaign.targets);
  const std::vector<TargetName> left_out = session.catalog().entries_left_out(campaign.targets);
  green.skip_unchanged(campaign.targets, session.catalog(), session.results());
  const auto make_search = options.command == "paths" ? path_search_for : search_for;
  for (const Target& target : campaign.targets)
    campaign.searches.push_back(
        make_search(options, session, target, campaign.settings, target.generator(campaign.settings, options.seed)));
  campaign.show_progress = isatty(STDERR_FILENO) != 0;
  campaign.has_tool = options.tool != Tool::native;
  campaign.try_examples = options.fail_on_unused || options.drop_unused || options.regroup;
  campaign.trace_known_faults = !options.html.empty() || options.regroup;
  PassHistory history = session.pass_history();
  if (!options.write_suppressions.empty()) history.start_recording(options.shard.count);
  campaign.run(session.thread_pool(), known, history, session.results());
  for (const TargetName& name : left_out)
    session.results().targets.push_back(
        {.target = name, .named = true, .doubts = {"nothing checked: --entry makes it, but no pattern matches it"}});
  const ExitCode verdict = session.finish(campaign.targets, history);
  if (verdict == exit_clean) green.write(session.results());
  return verdict;
}

}  // namespace collcheck
