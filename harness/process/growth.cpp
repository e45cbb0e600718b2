#include "process/growth.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "model/text.hpp"
#include "process/blame.hpp"
#include "process/link.hpp"

namespace collcheck::real {
namespace {

std::map<Census::key_type, int> leaks_reported;

}  // namespace

bool Growth::is_familiar() const {
  constexpr int several = 2;
  return std::all_of(gains_.begin(), gains_.end(),
                     [](const auto& gain) { return leaks_reported[gain.first] >= several; });
}

bool Growth::goes_on(std::int64_t runs) {
  Census before = std::exchange(latest_, take_census());
  const Census suspects = std::exchange(gains_, {});
  for (const auto& [site, now] : latest_) {
    const Holding gain{now.blocks - before[site].blocks, now.bytes - before[site].bytes};
    if ((gain.bytes > 0 || (gain.blocks > 0 && now.bytes == 0)) && (all_runs_ == 0 || suspects.contains(site)))
      gains_[site] = gain;
  }
  latest_runs_ = runs;
  all_runs_ += runs;
  return !gains_.empty();
}

void Growth::report() const {
  for (const auto& [site, gain] : gains_) {
    ++leaks_reported[site];
    alloc::Frames frames;
    for (const void* address : site) frames.push(address);
    Symptom symptom = own_symptom(Kind::leak, "never frees " + plural(gain.bytes / latest_runs_, "byte"), "allocated",
                                  stack_of(frames));
    symptom.leaked = std::max<std::int64_t>(1, gain.blocks / latest_runs_);
    symptom.details.push_back(fmt::format("the memory was still growing after {} runs of the case", all_runs_));
    report_symptom(std::move(symptom));
  }
}

}  // namespace collcheck::real
