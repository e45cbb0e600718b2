// Every layout, root and in-place choice for few ranks, with each class of count and of type and op.
#pragma once

#include <vector>

#include "driver/search/numbered.hpp"

namespace collcheck {

// Every way to put `ranks` ranks on nodes, up to the nodes' names.
std::vector<std::vector<int>> all_layouts(int ranks);

class ExhaustiveSearch : public NumberedSearch {
 public:
  // Throws InputError if the settings ask for too many ranks, or allow no case.
  ExhaustiveSearch(const TargetName& target, const Settings& settings, Shard shard);

  void conclude(Tally& tally, Results& results) override;

  [[nodiscard]] std::uint64_t size() const { return end_; }
  [[nodiscard]] Case at(std::uint64_t index) const;

 private:
  // All cases of one world size: each layout with each call.
  struct Tier {
    std::uint64_t first;
    std::vector<std::vector<int>> layouts;
    std::vector<Case> calls;
  };

  void add_tiers(const TargetName& target, const Settings& settings);
  [[nodiscard]] std::string coverage() const;

  std::vector<Tier> tiers_;

  std::uint64_t end_ = 0;
};

}  // namespace collcheck
