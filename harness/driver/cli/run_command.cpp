#include "common/basics/random.hpp"
#include "common/basics/system_limits.hpp"
#include "common/model/layout.hpp"
#include "driver/cli/commands.hpp"
#include "driver/cli/searching.hpp"
#include "driver/search/edges.hpp"
#include "driver/search/exhaustive.hpp"
#include "driver/search/guided.hpp"
#include "driver/search/whole.hpp"

namespace collcheck {
namespace {

std::uint64_t default_cases(const Target& target, const Settings& settings, Tool tool) {
  // Each takes seconds.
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

  std::vector<std::unique_ptr<Search>> series;
  if (options.exhaustive) {
    series.push_back(std::make_unique<ExhaustiveSearch>(target.name, settings, options.shard));
  } else if (is_timed_guide) {
    series.push_back(std::make_unique<GuidedSearch>(generator, bounds, given.seconds, target.most_work, options.seed,
                                                    options.shard, Corpus(options.corpus, target.name)));
  } else {
    series.push_back(std::make_unique<NumberedSearch>(generator, budget_or(options, usual_cases), options.shard));
  }
  // Its rounds build on one another, so one shard has them all.
  const bool is_steered = is_whole && !is_huge && target.is_compiled && !is_timed_guide &&
                          options.tool != Tool::valgrind &&
                          stable_hash(target.name.text()) % options.shard.count == options.shard.index;
  if (is_steered)
    series.push_back(std::make_unique<GuidedSearch>(generator, bounds, std::nullopt, target.most_work, options.seed,
                                                    Shard(), Corpus({}, target.name)));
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
  return std::make_unique<WholeSearch>(target, std::move(series), tries_failures, session.symbolizer());
}

}  // namespace

ExitCode run_command(const Options& options) {
  return search_targets(
      options, [&](Session& session, const Target& target, const Settings& settings, const Generator& generator) {
        return search_for(options, session, target, settings, generator);
      });
}

}  // namespace collcheck
