#include "worker/watch/coverage.hpp"

#include "common/basics/ranges.hpp"
#include "worker/loader/hook_lock.hpp"

namespace collcheck::watch {
namespace {

constexpr std::size_t trail_length = 4096;

// Data, hashes and addresses are beyond what a key of the case line can steer.
constexpr std::int64_t largest_of_interest = std::int64_t{1} << 28;
constexpr std::size_t most_comparisons = 2048;

std::vector<bool> features_seen;
std::vector<std::uint32_t> new_features;

// By site and constant, the nearest miss.
std::map<std::pair<std::uint32_t, std::int64_t>, std::int64_t> misses;

// The offset is the same in every rank's copy of the code. Nothing if the running rank's branches are not followed.
std::optional<std::uint32_t> site_in_copy(const Rank* own, const void* address) {
  if (own == nullptr) return std::nullopt;
  const std::uintptr_t offset = value_of(address) - value_of(own->branches.code.data());
  return offset < own->branches.code.size() ? std::optional(static_cast<std::uint32_t>(offset)) : std::nullopt;
}

[[gnu::noinline]] void note(std::uint32_t site, std::vector<bool>& is_noted, std::vector<std::uint32_t>& list) {
  const HookLock lock;
  is_noted[site] = true;
  list.push_back(site);
}

void note_branch(const void* address) {
  Rank* own = running_rank();
  const std::optional<std::uint32_t> site = site_in_copy(own, address);
  if (!site) return;
  Branches& branches = own->branches;
  if (current_run()->options.coverage && !features_seen[*site]) note(*site, features_seen, new_features);
  if (!branches.is_taken.empty() && !branches.is_taken[*site]) note(*site, branches.is_taken, branches.taken);
  if (!branches.trail.empty() && !is_in_own_thread) branches.trail[branches.steps++ % trail_length] = *site;
}

void note_comparison(const void* address, std::int64_t wanted, std::int64_t seen, bool is_constant) {
  const CaseRun* run = current_run();
  if (run == nullptr || !(seen == wanted ? run->options.coverage : run->options.comparisons)) return;
  const std::optional<std::uint32_t> offset = site_in_copy(running_rank(), address);
  if (!offset) return;
  const std::uint32_t site = *offset;
  // Meeting a constant is a step forward even if the branch needs more.
  if (seen == wanted && !features_seen[site]) note(site, features_seen, new_features);
  if (seen == wanted) return;
  const HookLock lock;
  const bool is_steerable = wanted > 1 && wanted < largest_of_interest && seen >= 0 && seen < largest_of_interest;
  if (!is_steerable || misses.size() >= most_comparisons) return;
  // Of two variables only the first pair is kept, since a loop's counter takes every value.
  if (const auto earlier = misses.lower_bound({site, 0});
      !is_constant && earlier != misses.end() && earlier->first.first == site)
    return;
  std::int64_t& nearest = misses.try_emplace({site, wanted}, seen).first->second;
  if (std::abs(seen - wanted) < std::abs(nearest - wanted)) nearest = seen;
}

}  // namespace

void follow_branches(const Module& copy) {
  const RunOptions& options = current_run()->options;
  Branches& branches = rank().branches;
  if (!options.coverage && !options.paths && !options.fresh) return;
  for (const auto& segment : copy.segments()) {
    if ((segment.p_flags & PF_X) != 0) branches.code = {copy.base(), segment.p_vaddr + segment.p_memsz};
  }
  features_seen.resize(branches.code.size());
  branches.is_taken.resize(options.paths ? branches.code.size() : 0);
  branches.trail.resize(options.fresh ? trail_length : 0);
}

void forget_branches() { features_seen.clear(); }

Stack trail_of(const Rank& own) {
  constexpr std::size_t most_told = 256;
  const Branches& branches = own.branches;
  std::set<std::uint32_t> told;
  Stack trail;
  for (std::size_t age = 1; age <= std::min(branches.steps, trail_length) && told.size() < most_told; ++age) {
    const std::uint32_t site = branches.trail[(branches.steps - age) % trail_length];
    if (told.insert(site).second) append(trail, own.reporter->stack_of(Frames(&branches.code[site])));
  }
  return trail;
}

Feedback take_feedback() {
  const HookLock lock;
  Feedback feedback{std::exchange(new_features, {}), {}};
  for (const auto& [key, seen] : std::exchange(misses, {}))
    feedback.comparisons.push_back({key.first, seen, key.second});
  return feedback;
}

// NOLINTBEGIN(clang-diagnostic-reserved-identifier): the compiler calls these
extern "C" {

void __sanitizer_cov_trace_pc() { note_branch(__builtin_return_address(0)); }

#define COLLCHECK_COMPARISON_CALLBACKS(bytes, type)                        \
  void __sanitizer_cov_trace_const_cmp##bytes(type constant, type value) { \
    note_comparison(__builtin_return_address(0), constant, value, true);   \
  }                                                                        \
  void __sanitizer_cov_trace_cmp##bytes(type left, type right) {           \
    note_comparison(__builtin_return_address(0), right, left, false);      \
  }
COLLCHECK_COMPARISON_CALLBACKS(1, std::uint8_t)
COLLCHECK_COMPARISON_CALLBACKS(2, std::int16_t)
COLLCHECK_COMPARISON_CALLBACKS(4, std::int32_t)
COLLCHECK_COMPARISON_CALLBACKS(8, std::int64_t)
#undef COLLCHECK_COMPARISON_CALLBACKS

// The number of labels, their width, and then the labels.
void __sanitizer_cov_trace_switch(std::int64_t value, const std::int64_t* labels) {
  for (const std::int64_t label : std::span(labels + 2, static_cast<std::size_t>(labels[0])))
    note_comparison(__builtin_return_address(0), label, value, true);
}

}  // extern "C"
// NOLINTEND(clang-diagnostic-reserved-identifier)

}  // namespace collcheck::watch
