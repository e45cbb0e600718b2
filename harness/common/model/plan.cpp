#include "common/model/plan.hpp"

#include "common/basics/random.hpp"
#include "common/basics/ranges.hpp"

namespace collcheck {

RankPlan::RankPlan(const Case& c)
    : traffic_peers(std::min(c.comm_size(), 8)),
      // A barrier is only put to the test if somebody is late.
      late_rank(c.late.value_or(c.call.operation->moves_data() ? -1 : c.comm_size() - 1)) {
  using enum RankStep::Does;
  const auto add_calls = [&](RankStep::Does does, const Call& made, int times) {
    steps.push_back({does, &made, times, calls, requests});
    types.push_back(made.type);
    if (made.alt_type) types.push_back(*made.alt_type);
    calls += times;
    if (made.operation.form == Form::nonblocking) requests += times;
  };
  for (const Call& earlier : c.after) add_calls(call, earlier, 1);
  add_calls(round, c.call, c.calls);
  if (c.traffic == Traffic::none) return;
  const bool receives_first = c.traffic == Traffic::receives;
  steps.insert(steps.begin(), {receives_first ? post_receives : post_sends});
  steps.push_back({receives_first ? post_sends : post_receives});
  steps.push_back({await_traffic});
}

int jitter(const Case& c, int rank, std::int64_t index) {
  constexpr int longest = 20;
  return Random({static_cast<std::uint64_t>(c.timing), static_cast<std::uint64_t>(rank),
                 static_cast<std::uint64_t>(index)})
      .below(longest);
}

Shaping shaping_of(const Case& c, int rank) {
  const int ranks = c.comm_size();
  if (c.intercomm) return {Shaping::Into::two_groups};
  // In a small world, a rank has more neighbours than there are ranks.
  if (c.history == History::grid) return {Shaping::Into::grid, {ranks, 1, 1}, {0, 0, 0}};
  if (c.history == History::freed || c.history == History::elsewhere) return {Shaping::Into::duplicate};
  if (!c.call.operation->is_neighbourhood()) return {};
  if (c.topology.kind == Topology::Kind::dist_graph)
    return {Shaping::Into::distributed_graph, c.topology.neighbours(ranks, rank, Side::receive),
            c.topology.neighbours(ranks, rank, Side::send)};
  if (c.topology.kind == Topology::Kind::graph) {
    Shaping graph{Shaping::Into::graph};
    for (int each = 0; each < ranks; ++each) {
      append(graph.second, c.topology.neighbours(ranks, each, Side::send));
      graph.first.push_back(static_cast<int>(graph.second.size()));
    }
    return graph;
  }
  const std::vector<Topology::Axis> axes = c.topology.axes_for(ranks);
  return {Shaping::Into::grid, transformed(axes, &Topology::Axis::ranks),
          transformed(axes, [](Topology::Axis axis) { return axis.is_periodic ? 1 : 0; })};
}

SideArguments side_arguments(const Case& c, const Call& call, int rank, Side side, const Layout& layout) {
  const Collective& collective = *call.operation.collective;
  const Block first = layout.first(call);
  SideArguments arguments{first.count, first.type};
  if (collective.takes(side == Side::send ? Parameter::sendcounts : Parameter::recvcounts)) {
    // Reduce_scatter's counts cut up what a peer sends to this rank's group.
    arguments.listed = collective.reduces() ? layout_of(call, c.shape(), c.shape().peers(rank).first, Side::send).blocks
                                            : layout.blocks;
    // A rank without neighbours needs no array.
    arguments.has_arrays = !arguments.listed.empty() || call.ignored == Ignored::valid;
  }
  // A `count` and a `datatype` are the same on all ranks, even on one that stands by.
  if (call.ignored != Ignored::junk || is_significant(call, c.shape(), rank, side) ||
      collective.takes(Parameter::datatype))
    return arguments;
  const auto variant = static_cast<std::size_t>(rank) + static_cast<std::size_t>(c.data);
  arguments.count = std::array<std::int64_t, 3>{first.count + 7, -1, 0}.at(variant % 3);
  arguments.junk = variant % 2 == 0 ? SideArguments::Junk::null_type : SideArguments::Junk::wrong_type;
  arguments.has_arrays = false;
  return arguments;
}

std::int64_t buffer_lead(const Case& c, const Call& call) {
  if (c.buffers != Placement::unaligned) return 0;
  return std::max<std::int64_t>(call.type.map().alignment(), call.alt_type ? call.alt_type->map().alignment() : 1);
}

int root_argument(const Call& call, const CommShape& shape, int rank) {
  const RankRange peers = shape.peers(rank);
  if (peers.contains(call.root)) return call.root - peers.first;
  return rank == call.root ? root_is_self : root_is_beside;
}

}  // namespace collcheck
