// The edges: a fixed list of cases that random draws would meet rarely or never.
#pragma once

#include <vector>

#include "driver/run/target.hpp"
#include "driver/shrink/shrinker.hpp"

namespace collcheck {

// Each is the plainest admissible case with a few keys changed. One that is not admissible is left out.
std::vector<Case> edges_of(const Generator& generator, const Admissible& admissible, bool are_huge = false);

}  // namespace collcheck
