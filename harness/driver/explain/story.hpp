// The steps by which a wrong byte came about, and the one that is to blame.
#pragma once

#include "driver/explain/flow_graph.hpp"
#include "driver/judge/judge.hpp"

namespace collcheck {

// `entry` is the location of the checked function, for what it fails to do; empty if that is not known.
Explanation tell_story(const FlowGraph& graph, const ResultPlace& place, const Lineage& result,
                       const Judgement& judgement, Symbolizer& symbolizer, const std::string& entry);

}  // namespace collcheck
