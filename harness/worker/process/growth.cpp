#include "worker/process/growth.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "common/basics/text.hpp"
#include "worker/process/blame.hpp"
#include "worker/process/link.hpp"

namespace collcheck::real {

bool Growth::is_huge() const {
  constexpr std::int64_t most_bytes = std::int64_t{256} << 20;
  return std::any_of(gains_.begin(), gains_.end(),
                     [&](const auto& gain) { return latest_.at(gain.first).bytes > most_bytes; });
}

bool Growth::goes_on(Stretch stretch) {
  Census before = std::exchange(latest_, take_census());
  Census suspects = std::exchange(gains_, {});
  const bool is_first = all_runs_ == 0;
  const std::int64_t runs = stretch.runs * stretch.repeat;
  const std::int64_t measured = only_by_calls_ ? runs - std::exchange(last_runs_, runs) : runs;
  for (const auto& [site, now] : latest_) {
    Holding gain{now.blocks - before[site].blocks, now.bytes - before[site].bytes};
    if (only_by_calls_) {
      const Holding last = std::exchange(last_stretch_[site], gain);
      gain = {gain.blocks - last.blocks, gain.bytes - last.bytes};
    }
    const bool has_grown = gain.bytes > 0 || (gain.blocks > 0 && now.bytes == 0);
    if (!has_grown || (!is_first && !suspects.contains(site))) continue;
    // A leak for each communicator does not grow with the repeats.
    const bool is_diluted = stretch.repeat > 1 && !is_first && !only_by_calls_;
    gains_[site] = is_diluted ? suspects[site] : Holding{gain.blocks / measured, gain.bytes / measured};
  }
  all_runs_ += runs;
  return !gains_.empty();
}

void Growth::report() const {
  for (const auto& [site, gain] : gains_) {
    alloc::Frames frames;
    for (const void* address : site) frames.push(address);
    Symptom symptom =
        own_symptom(Kind::leak, "never frees " + plural(gain.bytes, "byte"), Role::allocated, stack_of(frames));
    symptom.leaked = std::max<std::int64_t>(1, gain.blocks);
    symptom.details.push_back(fmt::format("the memory was still growing after {} runs of the case", all_runs_));
    report_symptom(std::move(symptom));
  }
}

}  // namespace collcheck::real
