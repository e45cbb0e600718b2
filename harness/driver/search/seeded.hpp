#pragma once

#include "driver/run/search.hpp"

namespace collcheck {

// The generator's cases in order, from number 0.
class SeededSearch : public Search {
 public:
  SeededSearch(Generator generator, Budget budget, Shard shard);
  Job next() override;
  void conclude(Tally& tally, Results& results) override;

 private:
  Generator generator_;
  Budget budget_;
  Shard shard_;
  std::uint64_t next_;

  Stopwatch clock_;
};

}  // namespace collcheck
