#include <unistd.h>

#include "cli/commands.hpp"
#include "run/campaign.hpp"

namespace collcheck {
namespace {

// A default run of everything takes about a minute on two cores, and one of the user's functions a few seconds.
std::uint64_t default_cases(const TargetName& target) {
  if (target.family == "user") return 3000;
  return target.family == "bundled" ? 500 : 200;
}

// So that settings that contradict one another are refused before anything runs.
void try_out(const Generator& generator) {
  constexpr std::uint64_t trials = 4;
  for (std::uint64_t index = 0; index < trials; ++index) static_cast<void>(generator.at(index));
}

}  // namespace

ExitCode run_command(const Options& options) {
  Campaign campaign;
  campaign.settings = Settings(options.settings);
  Session session(options);
  campaign.targets = session.catalog().select(options.arguments);
  for (const Target& target : campaign.targets) {
    Generator generator(target.name, campaign.settings, options.seed, target.inner);
    try_out(generator);
    Budget budget = options.budget;
    if (!budget.cases && !budget.seconds) budget.cases = default_cases(target.name);
    campaign.searches.push_back(std::make_unique<SeededSearch>(std::move(generator), budget, options.shard));
  }
  const SuppressionSet known = session.load_suppressions(campaign.targets, true);
  session.prepare(campaign.targets);
  campaign.show_progress = isatty(STDERR_FILENO) != 0;
  campaign.try_examples = options.fail_on_unused;
  campaign.trace_known_faults = !options.html.empty();
  campaign.run(session.crew(), known, session.results());
  return session.finish();
}

}  // namespace collcheck
