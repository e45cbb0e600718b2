// Which failures to inject. Ranks that allocate at the same sites, in the same role and with about as many messages
// take the same paths, so each such profile is failed at every point in a few cases, not in all.
#include <fmt/format.h>

#include <bit>

#include "driver/search/searches.hpp"

namespace collcheck {
namespace {

// Beyond these, calls are the turns of a loop.
constexpr int first_ordinals = 24;
constexpr int last_ordinals = 8;

// With many ranks each injection is costly, so only a new site is worth it.
constexpr int most_ranks_for_variants = 12;

std::vector<int> ordinals_among(int attempts) {
  std::vector<int> ordinals;
  for (int ordinal = 1; ordinal <= attempts; ++ordinal) {
    if (ordinal <= first_ordinals || ordinal > attempts - last_ordinals) ordinals.push_back(ordinal);
  }
  return ordinals;
}

// Each with its caller, as reports name it.
std::set<std::string> sites_used_by(const Trace& trace, int rank) {
  std::set<std::string> sites;
  for (const TracedBlock& block : trace.blocks) {
    const Stack& stack = block.allocated;
    if (block.rank == rank && !stack.empty())
      sites.insert(fmt::format("{},{}", stack.front().offset, stack.size() > 1 ? stack[1].offset : 0));
  }
  return sites;
}

}  // namespace

const char* role_of(const Case& c, int rank) {
  if (c.call.operation->has_root() && rank == c.call.root) return "root";
  for (int earlier = 0; earlier < rank; ++earlier) {
    if (c.node_of(earlier) == c.node_of(rank)) return "other";
  }
  return "node leader";
}

std::vector<Case> InjectionPlanner::plan(const Case& c, const Trace& trace) {
  std::vector<Case> cases;
  const auto add = [&](Injection injection) {
    if (!contains(cases, injection, &Case::fail)) cases.emplace_back(c).fail = injection;
  };
  std::vector<std::string> sites_by_rank;
  for (int rank = 0; rank < std::ssize(trace.allocations); ++rank) {
    const int allocations = trace.allocations[rank];
    const int communications = trace.communications[rank];
    const std::set<std::string> own_sites = sites_used_by(trace, rank);
    const std::string sites = fmt::to_string(fmt::join(own_sites, ";"));
    sites_by_rank.push_back(sites);
    bool has_new_sites = false;
    for (const std::string& site : own_sites) has_new_sites |= planned_[site]++ == 0;
    const std::string profile = fmt::format("{} {} {} {}", sites, role_of(c, rank), c.call.in_place,
                                            (std::bit_width(static_cast<unsigned>(communications)) + 1) / 2);
    if (!has_new_sites && (c.world_size() > most_ranks_for_variants || planned_[profile] >= cases_a_profile_)) continue;
    ++planned_[profile];
    for (const int ordinal : ordinals_among(kinds_.allocations ? allocations : 0))
      add({Injection::Of::allocation, rank, ordinal, false});
    for (const int ordinal : ordinals_among(kinds_.communications ? communications : 0))
      add({Injection::Of::communication, rank, ordinal, false});
  }
  // Whatever the profiles leave out, each call fails once for each set of blocks that its rank may hold.
  for (const FailableCall& call : kinds_.communications ? trace.failable_calls : std::vector<FailableCall>()) {
    const bool is_new_call = planned_[std::to_string(call.site)]++ == 0;
    if (call.rank < 0 || (!is_new_call && c.world_size() > most_ranks_for_variants)) continue;
    if (planned_[fmt::format("{} {}", call.site, sites_by_rank[call.rank])]++ == 0)
      add({call.is_local ? Injection::Of::local_call : Injection::Of::communication, call.rank, call.ordinal, false});
  }
  return cases;
}

}  // namespace collcheck
