#include "worker/simgrid/coverage.hpp"

#include <dlfcn.h>

#include <bitset>
#include <map>
#include <span>

#include "worker/loader/hook_lock.hpp"
#include "worker/simgrid/state.hpp"

namespace collcheck::sim {
namespace {

constexpr std::uint32_t feature_space = 1 << 18;

// Data, hashes and addresses are beyond what a key of the case line can steer.
constexpr std::int64_t largest_of_interest = std::int64_t{1} << 28;
constexpr std::size_t most_comparisons = 2048;

std::bitset<feature_space> features_seen;
std::vector<std::uint32_t> new_features;

// By site and constant, the nearest miss.
std::map<std::pair<std::uint32_t, std::int64_t>, std::int64_t> misses;

// The same in every rank's copy of the code.
std::uint32_t site_in_copy(const void* address) {
  static std::vector<const char*> bases;
  const auto rank = static_cast<std::size_t>(running->process);
  if (rank >= bases.size()) bases.resize(rank + 1);
  if (Dl_info info{}; bases[rank] == nullptr && dladdr(address, &info) != 0)
    bases[rank] = static_cast<const char*>(info.dli_fbase);
  return static_cast<std::uint32_t>(static_cast<const char*>(address) - bases[rank]);
}

bool is_covering() { return running != nullptr && world->options.coverage; }

void note_feature(std::uint32_t site) {
  const std::uint32_t feature = site % feature_space;
  if (features_seen[feature]) return;
  features_seen.set(feature);
  new_features.push_back(feature);
}

void note_branch(std::uint32_t site) {
  std::vector<bool>& has_taken = running->has_taken;
  if (site < has_taken.size() && has_taken[site]) return;
  has_taken.resize(std::max<std::size_t>(has_taken.size(), site + 1));
  has_taken[site] = true;
  running->taken_branches.push_back(site);
}

void note_comparison(const void* address, std::int64_t wanted, std::int64_t seen, bool is_constant) {
  if (!is_covering() || (seen != wanted && !world->options.comparisons)) return;
  const HookLock lock;
  const std::uint32_t site = site_in_copy(address);
  // Meeting a constant is a step forward even if the branch needs more.
  if (seen == wanted) return note_feature(site);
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

Feedback take_feedback() {
  Feedback feedback{std::exchange(new_features, {}), {}};
  for (const auto& [key, seen] : std::exchange(misses, {}))
    feedback.comparisons.push_back({key.first, seen, key.second});
  return feedback;
}

// NOLINTBEGIN(clang-diagnostic-reserved-identifier): the compiler calls these
extern "C" {

void __sanitizer_cov_trace_pc() {
  const HookLock lock;
  if (is_covering()) note_feature(site_in_copy(__builtin_return_address(0)));
  if (running != nullptr && world->options.paths) note_branch(site_in_copy(__builtin_return_address(0)));
}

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
  for (const std::int64_t label : std::span(labels + 2, static_cast<std::size_t>(labels[0]))) {
    note_comparison(__builtin_return_address(0), label, value, true);
  }
}

}  // extern "C"
// NOLINTEND(clang-diagnostic-reserved-identifier)

}  // namespace collcheck::sim
