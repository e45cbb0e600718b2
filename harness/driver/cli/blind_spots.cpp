#include <fmt/format.h>

#include "common/basics/text.hpp"
#include "driver/cli/records.hpp"
#include "driver/system/shell_words.hpp"

namespace collcheck {
namespace {

void add_unseen_faults(Tool tool, const Target& target, Results& results) {
  for (const std::string& name : target.unknown)
    results.note_unchecked(
        fmt::format("what {} takes and does, since collcheck does not know it; it is forced if its name says how",
                    name),
        name + ", which is unknown");
  if (target.name.family->is_real_library) {
    results.note_unchecked("in a real library: blocks lost only once, open handles and unreceived messages",
                           "what a real library cannot show");
    if (tool != Tool::valgrind)
      results.note_unchecked("in a real library: reads outside scratch or of freed scratch (--tool valgrind sees them)",
                             "what a real library cannot show");
    return;
  }
  if (target.engine->has_whole_mpi)
    results.note_unchecked("on real ranks: misuse of windows (the simulator sees it)", "misuse of windows");
  if (target.allows_kept)
    results.note_unchecked("whether what is made once and kept is ever released (allowed on request)", "what is kept");
  if (target.is_compiled && !has_red_zones(tool))
    results.note_unchecked("overruns of stack and static arrays, under Valgrind or a limit on address space",
                           "stack and static arrays");
  if (!target.has_prebuilt_code) return;
  if (tool != Tool::valgrind)
    results.note_unchecked("direct reads by a prebuilt library's own instructions (--tool valgrind sees them)",
                           "a prebuilt library's own reads");
  results.note_unchecked("overruns of a prebuilt library's stack and static arrays", "stack and static arrays");
}

void add_undrawn_cases(const Options& options, const std::vector<Target>& targets, Results& results) {
  std::string typed;
  for (const std::string& setting : options.settings) typed += " " + option_words("--set", setting);
  if (!typed.empty()) results.note_unchecked("cases outside" + typed, "cases outside --set");
  const Settings settings(options.settings);
  const auto is_users = [](const Target& target) { return target.name.family->is_users; };
  if (std::ranges::any_of(targets, is_users) && !settings.has("traffic"))
    results.note_unchecked(
        "whether your code stays out of the application's messages (--set 'traffic=receives|messages' asks that)",
        "the application's messages");
  const auto is_real_users = [&](const Target& target) {
    return is_users(target) && target.engine->has_whole_mpi && target.name.operation->scope == Scope::any;
  };
  if (std::ranges::any_of(targets, is_real_users) && !settings.has("intercomm"))
    results.note_unchecked("your code on intercommunicators (--set intercomm=yes asks for them)", "intercommunicators");
  if (std::ranges::any_of(targets, [&](const Target& target) { return settings.makes_huge(target.name); }))
    results.note_unchecked("in huge cases: all but samples of each block, gaps, leaks and whether a call is local",
                           "most of each huge case");
  if (options.shard.count > 1) results.note_unchecked("the cases of the other shards");
  std::int64_t restricted = 0;
  for (const Target& target : targets) {
    if (!target.named && targets.size() > 3) {
      restricted += static_cast<int>(!target.restrictions.empty());
      continue;
    }
    for (const Restriction& restriction : target.restrictions)
      results.note_unchecked(
          fmt::format("cases outside a restriction: {} {}", restriction.pattern, restriction.phrase()),
          "cases outside the restrictions");
  }
  if (restricted > 0)
    results.note_unchecked(
        fmt::format("cases outside the restrictions of {} (`list` shows them)", plural(restricted, "target")),
        "cases outside the restrictions");
}

}  // namespace

void note_blind_spots(const Options& options, const std::vector<Target>& targets, Results& results) {
  for (const Target& target : targets) add_unseen_faults(options.tool, target, results);
  if (options.command != "replay") add_undrawn_cases(options, targets, results);
}

}  // namespace collcheck
