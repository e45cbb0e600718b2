#pragma once

#include <utility>
#include <vector>

#include "driver/run/search.hpp"

namespace collcheck {

// A shard's part of some given cases. Their batches rank after those of the drawn cases.
class ListedSearch : public Search {
 public:
  ListedSearch(const std::vector<Case>& cases, Shard shard) {
    for (std::size_t index = shard.index; index < cases.size(); index += shard.count) cases_.push_back(cases[index]);
  }

  Job next() override {
    constexpr std::size_t batch = 150;
    if (next_ == cases_.size()) return {};
    const std::size_t end = std::min(next_ + batch, cases_.size());
    const std::size_t first = std::exchange(next_, end);
    return [=, this](const Examine& examine) {
      examine(std::span(cases_).subspan(first, end - first), first_undrawn_order + first, {});
    };
  }

 private:
  std::vector<Case> cases_;
  std::size_t next_ = 0;
};

}  // namespace collcheck
