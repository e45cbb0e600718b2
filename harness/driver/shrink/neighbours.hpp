// Legal cases around a failing one, and not much larger. Which of them fail shows what a fault needs.
#pragma once

#include <span>
#include <vector>

#include "common/model/case.hpp"

namespace collcheck {

// Those that differ from `c` in one respect, simpler or not, by a fixed list of changes.
std::vector<Case> neighbours_of(const Case& c);

struct Variants {
  std::vector<Case> near;  // differ in one respect, such as the layout or the type
  std::vector<Case> far;   // differ in several
};

// These take their changes from the donors, which are random cases of the same target.
Variants variants_of(const Case& c, std::span<const Case> donors);

}  // namespace collcheck
