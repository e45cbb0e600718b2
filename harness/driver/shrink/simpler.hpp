// One step of shrinking: the cases that are a little simpler than a given one.
#pragma once

#include "common/keys/keys.hpp"

namespace collcheck {

constexpr int shrink_stages = static_cast<int>(ShrinkStage::layouts) + 1;

// Each stage tries one aspect, boldest candidates first. Some candidates may be illegal.
Cases simpler_cases(const Case& c, int stage);

// For choosing which failure to start from.
bool is_smaller(const Case& a, const Case& b);

// The same as a total order, so that a choice does not depend on which thread came first.
bool comes_first(const Case& a, const Case& b);

}  // namespace collcheck
