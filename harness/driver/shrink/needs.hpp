#pragma once

#include <vector>

#include "common/keys/traits.hpp"

namespace collcheck {

struct Evidence {
  std::vector<Case> failing;  // the smallest first
  std::vector<Case> passing;
  std::vector<Case> failing_otherwise;  // in the same way, but with the needs of another finding
  std::vector<Case> spared;             // random ones that have passed, perhaps by luck
};

// Something that shrinking has had to keep. Not so a bound on a number, which the evidence can only approach, or what
// the smallest case merely lacks.
bool is_quality(const Condition& need);

// For want of cases that are known to pass: all that is special to the failing ones.
Conditions shared_qualities(const std::vector<Case>& failing);

// Every trigger that all these cases have, whether or not a passing case shows that it is needed.
Conditions shared_triggers(const std::vector<Case>& failing);

// Few conditions that hold on every failing case and rule out as many of the passing ones as can be ruled out.
Conditions infer_needs(const Evidence& evidence);

// Most code returns early from such a case, so its passing is no evidence against a need.
bool moves_no_data(const Case& c);

}  // namespace collcheck
