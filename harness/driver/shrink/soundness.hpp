// Inferred needs fit the cases at hand. These functions keep what will also hold for the cases of another seed.
//
// Needs are *exact* if next to no passing case meets them. The *drawn* failures are those that the search met by
// itself. Only they are independent of one another: the rest of the evidence is made from the smallest case.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "driver/shrink/needs.hpp"

namespace collcheck {

struct SoundNeeds {
  Conditions needs;
  bool are_sure = false;  // they are exact, or many drawn failures bear them out
};

// Of needs that are not exact, it keeps the qualities and what the drawn failures bear out.
SoundNeeds sound_needs(const Conditions& needs, const Evidence& evidence, const std::vector<Case>& drawn);

// If `needs` are not exact, but are so with either of two more triggers: those two sets. The smallest failing case
// meets the first.
std::optional<std::pair<Conditions, Conditions>> two_alternatives(const Conditions& needs, const Evidence& evidence,
                                                                  const std::vector<Case>& drawn);

}  // namespace collcheck
