// A shard's part of cases that are known beforehand: the drawn ones, the edges, or those of --exhaustive.
#pragma once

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

  Job next() override;
  void conclude(Tally& tally, Results& results) override;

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
