#pragma once

#include <vector>

#include "model/traits.hpp"

namespace collcheck {

struct Evidence {
  std::vector<Case> failing;  // the smallest first
  std::vector<Case> passing;
};

// Few conditions that hold on every failing case and rule out as many of the passing ones as can be ruled out.
Conditions infer_needs(const Evidence& evidence);

}  // namespace collcheck
