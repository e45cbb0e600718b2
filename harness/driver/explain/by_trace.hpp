// The diagnosis of a wrong value from the moves of its case, and the steps that tell how it came about.
#pragma once

#include "driver/explain/origins.hpp"
#include "driver/judge/judge.hpp"

namespace collcheck {

struct TracedExplanation {
  std::optional<Judgement> judgement;  // nothing if the trace has a hole that the values may fill
  Explanation explanation;             // its steps and its culprit
};

// `entry` is the location of the checked function, for what it fails to do; empty if that is not known.
TracedExplanation explain_by_trace(const Flow& flow, const ResultPlace& place, const std::vector<std::byte>& found,
                                   Symbolizer& symbolizer, const std::string& entry);

}  // namespace collcheck
