// What the failing cases need, from the evidence of those that pass.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "common/keys/traits.hpp"
#include "driver/shrink/shrinker.hpp"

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

// Runs cases. One that says nothing of this fault is neither failing nor passing.
using Trial = std::function<Evidence(std::span<const Case>)>;

struct Widening {
  Trial trial;
  std::size_t cases_a_question = 0;
  bool is_one_fault = false;  // whatever fails with this signature is the same fault

  // Of that many cases in all, those for one question.
  static std::size_t share_of(std::size_t cases);

  // Tries to refute each need with cases that meet all the others, and adds the failures that do so to the evidence.
  // Passes that may be luck are taken out of it.
  void run(Evidence& evidence, const Variants& variants) const;
};

}  // namespace collcheck
