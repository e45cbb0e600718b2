#include "driver/cli/commands.hpp"
#include "driver/cli/searching.hpp"
#include "driver/search/exhaustive.hpp"
#include "driver/search/guided.hpp"
#include "driver/search/op_sweep.hpp"
#include "driver/search/seeded.hpp"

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

std::unique_ptr<Search> search_for(const Options& options, const Target& target, const Settings& settings,
                                   Generator generator) {
  const Budget& given = options.budget;
  if (options.exhaustive) return std::make_unique<ExhaustiveSearch>(target.name, settings, options.shard);
  if (given.seconds && target.is_compiled && target.engine->gives_coverage) {
    return std::make_unique<GuidedSearch>(std::move(generator), settings, *given.seconds, options.seed, options.shard,
                                          Corpus(options.corpus, target.name));
  }
  const bool is_usual = !given.cases && !given.seconds && !settings.makes_huge(target.name);
  return std::make_unique<SeededSearch>(
      std::move(generator), budget_or(options, default_cases(target, settings, options.tool)), options.shard,
      is_usual ? every_op_on_every_type(target.name, settings) : std::vector<Case>());
}

}  // namespace

ExitCode run_command(const Options& options) {
  return search_targets(options,
                        [&](Session& /*session*/, const Target& target, const Settings& settings, Generator generator) {
                          return search_for(options, target, settings, std::move(generator));
                        });
}

}  // namespace collcheck
