#include <algorithm>

#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "driver/cli/commands.hpp"
#include "driver/cli/searching.hpp"
#include "driver/paths/path_search.hpp"

namespace collcheck {
namespace {

std::optional<InjectionKinds> parse_injection_kinds(const std::vector<std::string>& words) {
  if (words.empty()) return std::nullopt;
  std::array<bool, 3> given{};
  for (const std::string& word : words) given.at(parse_choice(word, "--inject value", {"alloc", "mpi", "none"})) = true;
  const auto [alloc, mpi, none] = given;
  if (none && (alloc || mpi)) throw InputError("--inject none excludes the other kinds");
  return InjectionKinds{alloc, mpi};
}

}  // namespace

ExitCode paths_command(const Options& options) {
  const std::optional<InjectionKinds> chosen = parse_injection_kinds(options.inject);
  return search_targets(options, [&](Session& session, const Target& target, const Settings& settings,
                                     Generator generator) {
    const Effort& effort = target.name.family->effort;
    // A real rank's case costs dozens of simulated ones, and each failure a launch.
    constexpr std::uint64_t most_real_cases = 200;
    const std::uint64_t cases = target.engine->has_dear_processes() ? std::min(effort.traced_cases, most_real_cases)
                                                                    : effort.traced_cases / target.name.cost();
    const PathSearch::Plan plan{budget_or(options, cases), options.shard,
                                chosen.value_or(InjectionKinds{effort.fails_allocations, effort.fails_communications}),
                                settings};
    if (plan.inject.communications && !target.engine->fails_communications)
      session.results().note_unchecked("failed MPI calls on real ranks");
    else if (plan.inject.communications && !target.name.family->is_loaded())
      session.results().note_unchecked("failed communication in SimGrid's own algorithms, whose sends return no code");
    return std::make_unique<PathSearch>(target, std::move(generator), plan, session.symbolizer());
  });
}

}  // namespace collcheck
