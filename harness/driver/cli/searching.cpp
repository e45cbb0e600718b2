#include "driver/cli/searching.hpp"

#include <unistd.h>

#include <algorithm>

#include "driver/cli/green_record.hpp"
#include "driver/run/campaign.hpp"

namespace collcheck {

namespace {

// Valgrind takes seconds to start each real rank.
bool wants_few_ranks(const Options& options, const Campaign& campaign) {
  const auto keys = {"ranks", "nodes", "comm", "root", "late"};
  const auto is_dear = [](const Target& target) { return target.engine->has_dear_processes(); };
  return options.tool == Tool::valgrind && std::ranges::any_of(campaign.targets, is_dear) &&
         std::ranges::none_of(keys, [&](const char* key) { return campaign.settings.has(key); });
}

}  // namespace

ExitCode search_targets(Options options, const MakeSearch& make_search) {
  Campaign campaign;
  campaign.settings = Settings(options.settings, options.engine_of_loaded_code());
  Session session(options);
  std::optional<GreenRecord> green;
  if (!options.only_changed.empty()) green.emplace(options);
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
  if (green) green->skip_unchanged(campaign.targets, session.catalog(), session.results());
  for (const Target& target : campaign.targets) {
    campaign.searches.push_back(
        make_search(session, target, campaign.settings, target.generator(campaign.settings, options.seed)));
  }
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
  if (green && verdict == exit_clean) green->write(session.results());
  return verdict;
}

Budget budget_or(const Options& options, std::uint64_t cases) {
  return options.budget.cases || options.budget.seconds ? options.budget : Budget{cases, {}};
}

}  // namespace collcheck
