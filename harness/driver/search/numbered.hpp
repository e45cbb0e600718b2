// A shard's part of cases that are known beforehand: the drawn ones, the edges, or those of --exhaustive.
#pragma once

#include <algorithm>

#include "driver/run/search.hpp"

namespace collcheck {

class NumberedSearch : public Search {
 public:
  // Its batches rank from `first_order` on.
  NumberedSearch(std::function<Case(std::uint64_t)> case_at, Budget budget, Shard shard, std::uint64_t first_order = 0)
      : case_at_(std::move(case_at)), budget_(budget), shard_(shard), first_order_(first_order) {}
  NumberedSearch(const Generator& generator, Budget budget, Shard shard)
      : NumberedSearch([generator](std::uint64_t index) { return generator.at(index); }, budget, shard) {
    is_drawn_ = true;
  }

  Job next() override {
    // Enough to pay for a fork, and few enough to share a target's cases among the threads.
    const std::uint64_t done = next_ / shard_.count;
    std::uint64_t batch = std::clamp<std::uint64_t>(done / 4, 100, 500);
    if (budget_.seconds) {
      const double spent = clock_.seconds();
      if (done > 0 && spent >= *budget_.seconds) return {};
      // About a tenth of a second's worth, so that the time is kept.
      batch = std::clamp<std::uint64_t>(static_cast<std::uint64_t>(static_cast<double>(done) / (spent + 0.1) / 10), 8,
                                        batch);
    }
    const std::uint64_t first = next_;
    const std::uint64_t end = std::min(first + batch * shard_.count, budget_.cases.value_or(UINT64_MAX));
    if (first >= end) return {};
    next_ += batch * shard_.count;
    return [this, first, end](const Examine& examine) {
      std::vector<Case> cases;
      for (std::uint64_t index = first; index < end; index += shard_.count) cases.push_back(case_at_(index));
      examine(cases, first_order_ + first, {});
    };
  }

  void conclude(Tally& tally, Results& /*results*/) override {
    const std::uint64_t end = std::min(next_, budget_.cases.value_or(UINT64_MAX));
    if (is_drawn_) tally.drawn = std::min(tally.cases(), static_cast<std::int64_t>(shard_.share(shard_.index, end)));
  }

 protected:
  std::function<Case(std::uint64_t)> case_at_;
  Budget budget_;
  Shard shard_;

 private:
  std::uint64_t first_order_;
  std::uint64_t next_ = shard_.index;
  bool is_drawn_ = false;
  Stopwatch clock_;
};

}  // namespace collcheck
