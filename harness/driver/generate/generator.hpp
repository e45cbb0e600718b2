#pragma once

#include <cstdint>
#include <vector>

#include "common/keys/draw.hpp"

namespace collcheck {

class Generator {
 public:
  // Its cases meet the `restrictions`, unless the settings leave none that does. Most meet the `preferences` too.
  Generator(TargetName target, Settings settings, std::uint64_t seed, InnerOptions inner = {},
            Conditions restrictions = {}, Conditions preferences = {});

  // Follows from the seed, the target's name and `index` alone. Throws InputError if the settings allow no legal case.
  [[nodiscard]] Case at(std::uint64_t index) const;

 private:
  // The last one that it tried, if it finds no legal one that meets them.
  [[nodiscard]] Case steered_case(std::uint64_t index, const Conditions& restrictions) const;

  TargetName target_;
  std::vector<const Key*> keys_;
  Settings settings_;
  std::uint64_t seed_;
  InnerOptions inner_;
  Conditions restrictions_;
  Conditions preferred_;  // with the restrictions
};

}  // namespace collcheck
