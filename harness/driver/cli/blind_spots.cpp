#include "driver/cli/blind_spots.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/basics/text.hpp"
#include "driver/system/shell_words.hpp"

namespace collcheck {
namespace {

using Gaps = std::vector<std::string>;

void add_unseen_faults(Tool tool, const Target& target, Gaps& gaps) {
  if (target.name.family->is_real_library) {
    gaps.emplace_back("in a real library: blocks lost only once, open handles and unreceived messages");
    if (tool != Tool::valgrind)
      gaps.emplace_back("in a real library: reads outside scratch or of freed scratch (--tool valgrind sees them)");
    return;
  }
  if (!target.engine->takes_asan)
    gaps.emplace_back(
        "on real ranks: misuse of windows, and overruns of stack and static arrays (the simulator sees them)");
  if (target.allows_kept) gaps.emplace_back("whether what is made once and kept is ever released (allowed on request)");
  if (target.is_compiled && target.engine->takes_asan && tool != Tool::asan)
    gaps.emplace_back("overruns of stack and static arrays (--tool asan sees them)");
  if (!target.has_prebuilt_code) return;
  if (tool != Tool::valgrind)
    gaps.emplace_back("direct reads by a prebuilt library's own instructions (--tool valgrind sees them)");
  gaps.emplace_back("overruns of a prebuilt library's stack and static arrays");
}

void add_undrawn_cases(const Options& options, const std::vector<Target>& targets, Gaps& gaps) {
  std::string typed;
  for (const std::string& setting : options.settings) typed += " " + option_words("--set", setting);
  if (!typed.empty()) gaps.push_back("cases outside" + typed);
  const Settings settings(options.settings);
  const auto is_users = [](const Target& target) { return target.name.family->is_users; };
  if (std::any_of(targets.begin(), targets.end(), is_users) && !settings.has("traffic"))
    gaps.emplace_back(
        "whether your code stays out of the application's messages (--set 'traffic=receives|messages' asks that)");
  const auto is_real_users = [&](const Target& target) {
    return is_users(target) && target.engine->has_whole_mpi && target.name.operation->scope == Scope::any;
  };
  if (std::any_of(targets.begin(), targets.end(), is_real_users) && !settings.has("intercomm"))
    gaps.emplace_back("your code on intercommunicators (--set intercomm=yes asks for them)");
  if (std::any_of(targets.begin(), targets.end(),
                  [&](const Target& target) { return settings.makes_huge(target.name); }))
    gaps.emplace_back("in huge cases: all but samples of each block, gaps, leaks and whether a call is local");
  if (options.shard.count > 1) gaps.emplace_back("the cases of the other shards");
  std::int64_t restricted = 0;
  for (const Target& target : targets) {
    if (!target.named && targets.size() > 3) {
      restricted += static_cast<int>(!target.restrictions.empty());
      continue;
    }
    for (const Restriction& restriction : target.restrictions)
      gaps.push_back(fmt::format("cases outside a restriction: {} {}", restriction.pattern, restriction.phrase()));
  }
  if (restricted > 0)
    gaps.push_back(
        fmt::format("cases outside the restrictions of {} (`list` shows them)", plural(restricted, "target")));
}

}  // namespace

Gaps blind_spots(const Options& options, const std::vector<Target>& targets) {
  Gaps gaps;
  for (const Target& target : targets) add_unseen_faults(options.tool, target, gaps);
  if (options.command != "replay") add_undrawn_cases(options, targets, gaps);
  return gaps;
}

}  // namespace collcheck
