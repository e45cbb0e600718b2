#pragma once

#include "driver/run/search.hpp"

namespace collcheck {

// The generator's cases in order, from number 0.
class SeededSearch : public Search {
 public:
  // The `further` cases come last, in the first shard.
  SeededSearch(Generator generator, Budget budget, Shard shard, std::vector<Case> further = {});
  Job next() override;

 private:
  Generator generator_;
  Budget budget_;
  Shard shard_;
  std::uint64_t next_;
  std::vector<Case> further_;
  Stopwatch clock_;
};

}  // namespace collcheck
