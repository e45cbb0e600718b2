#include "driver/causes/clues.hpp"

#include <algorithm>
#include <optional>

#include "common/protocol/glue.hpp"
#include "driver/shrink/needs.hpp"
#include "driver/symbols/ownership.hpp"

namespace collcheck {
namespace {

// How many of the innermost frames lie in functions that may hand a block on, and so do not answer for it. Unknown
// without debug information.
std::optional<std::size_t> makers_in(const Stack& stack, Symbolizer& symbolizer) {
  std::size_t makers = 0;
  for (const CodeAddress& address : stack) {
    if (symbolizer.frame(address).is_plumbing) continue;
    const std::optional<bool> hands_on = may_hand_on(address, symbolizer);
    if (!hands_on && makers == 0) return std::nullopt;
    if (hands_on != true) break;
    ++makers;
  }
  return makers;
}

// A real library is seen through its wrappers: of malloc, or of assert and abort. SimGrid's stacks end at the
// algorithm.
std::string spot_of(const Place& place, const TargetName& target, bool is_allocation, Symbolizer& symbolizer) {
  const Family& family = *target.family;
  std::vector<Frame> frames = symbolizer.frames(place.stack);
  const bool is_real = family.is_real_library;
  if (is_allocation && !is_real) {
    if (const auto makers = makers_in(place.stack, symbolizer)) {
      // A project file's statements only call the function that is checked.
      const std::string glue_start = glue::entry_prefix + target.operation.name() + "_";
      while (frames.size() > 1 && frames.back().function.starts_with(glue_start)) frames.pop_back();
      return frames[std::min(*makers, frames.size() - 1)].location();
    }
  }
  const std::size_t depth = is_real                                ? (is_allocation ? 2 : 4)
                            : family.is_loaded() && !is_allocation ? 1
                                                                   : frames.size();
  std::string spot = frames.front().location();
  for (std::size_t index = 1; index < std::min(depth, frames.size()); ++index) spot += "<" + frames[index].location();
  return spot;
}

}  // namespace

Clues::Clues(const Finding& of, Symbolizer& symbolizer)
    : finding(of),
      target_function(entry_function(of.c.target)),
      topics(topics_of(of.needs ? *of.needs : shared_qualities({of.c}))) {
  const KindRow& kind = row_of(finding.kind());
  const Explanation& explanation = finding.fault.explanation;
  const bool is_of_data = !explanation.diagnosis.empty() || has(finding.kind(), KindFact::is_of_data) ||
                          finding.fault.signature.site.effect == Kind::wrong_result;
  for (const Place& place : finding.fault.symptom.places) {
    if (place.stack.empty() || !symbolizer.can_read(place.stack)) continue;
    const bool is_allocation = place.role == Role::allocated || has(kind.kind, KindFact::accumulates);
    const std::string its_spot = spot_of(place, finding.c.target, is_allocation, symbolizer);
    if (is_allocation) block_spot = its_spot;
    // Wrong data is mostly written last by a line that is right.
    if (!is_of_data) spots.insert(its_spot);
    if (!frames.empty()) continue;
    frames = symbolizer.frames(place.stack);
    if (!is_of_data) spot = its_spot;
    function = frames.front().identity;
    is_in_wrapper = finding.c.target.family->is_loaded() && only_passes_on(place.stack.front(), symbolizer);
    for (const Frame& frame : frames) callers.insert(frame.identity);
  }
  if (!explanation.culprit.empty()) spots.insert(spot = explanation.culprit);
  for (const Step& step : explanation.steps) {
    if (step.is_key && !step.location.empty()) spots.insert(step.location);
  }
}

}  // namespace collcheck
