#include "common/model/pattern.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>

#include "common/basics/errors.hpp"
#include "common/basics/text.hpp"
#include "common/model/limits.hpp"

namespace collcheck {
namespace {

std::vector<std::string> topology_kinds() { return {"cart", "graph", "dist_graph"}; }

int parse_up_to_ranks(std::string_view text, std::string_view what, int low) {
  return parse_int(trim(text), what, low, limits::ranks);
}

// Ranks are numbered row by row. Blocks 2d and 2d+1 face down and up axis d, so what is sent down arrives from above,
// even where both neighbours are one rank.
std::vector<Edge> grid_edges(const std::vector<Topology::Axis>& axes, int ranks) {
  std::vector<Edge> edges;
  for (int rank = 0; rank < ranks; ++rank) {
    int stride = ranks;
    for (int block = 0; const Topology::Axis& axis : axes) {
      stride = std::max(1, stride / axis.ranks);
      const int place = rank / stride % axis.ranks;
      for (const int next : {place - 1, place + 1}) {
        if (axis.is_periodic || (next >= 0 && next < axis.ranks)) {
          edges.push_back({rank, rank + ((next + axis.ranks) % axis.ranks - place) * stride, block, block ^ 1});
        } else {
          edges.insert(edges.end(), {{rank, no_rank, block, 0}, {no_rank, rank, 0, block}});
        }
        ++block;
      }
    }
  }
  return edges;
}

}  // namespace

std::vector<Edge> Pattern::edges_at(int rank, Side side) const {
  const bool sends = side == Side::send;
  std::vector<Edge> edges;
  for (const EdgeBundle& bundle : bundles) {
    if (!(sends ? bundle.senders : bundle.receivers).contains(rank)) continue;
    const RankRange others = sends ? bundle.receivers : bundle.senders;
    for (int other = others.first; other < others.end; ++other)
      edges.push_back(sends ? edge(bundle, rank, other) : edge(bundle, other, rank));
  }
  return edges;
}

namespace wiring {
namespace {

RankRange only(int rank) { return {rank, rank + 1}; }

// Each rank hears from those at least `distance` below it.
std::vector<EdgeBundle> prefixes(int ranks, int distance) {
  std::vector<EdgeBundle> bundles;
  for (int rank = distance; rank < ranks; ++rank) bundles.push_back({{0, rank + 1 - distance}, only(rank)});
  return bundles;
}

RankRange overlap(RankRange a, RankRange b) { return {std::max(a.first, b.first), std::min(a.end, b.end)}; }

}  // namespace

std::vector<EdgeBundle> all_to_all(const CommShape& shape, int /*root*/) {
  return {{{0, shape.ranks}, {0, shape.ranks}}};
}
std::vector<EdgeBundle> all_to_root(const CommShape& shape, int root) { return {{{0, shape.ranks}, only(root)}}; }
std::vector<EdgeBundle> root_to_all(const CommShape& shape, int root) { return {{only(root), {0, shape.ranks}}}; }
std::vector<EdgeBundle> root_to_others(const CommShape& shape, int root) {
  return {{only(root), {0, root}}, {only(root), {root + 1, shape.ranks}}};
}
std::vector<EdgeBundle> all_up_to_self(const CommShape& shape, int /*root*/) { return prefixes(shape.ranks, 0); }
std::vector<EdgeBundle> all_below_self(const CommShape& shape, int /*root*/) { return prefixes(shape.ranks, 1); }

std::vector<EdgeBundle> to_neighbours(const CommShape& shape, int /*root*/) {
  std::vector<EdgeBundle> bundles;
  for (const Edge& edge : shape.topology.edges(shape.ranks)) {
    if (edge.sender != no_rank && edge.receiver != no_rank)
      bundles.push_back({only(edge.sender), only(edge.receiver), edge.send_block, edge.receive_block});
  }
  return bundles;
}

std::vector<EdgeBundle> between_peers(std::vector<EdgeBundle> bundles, const CommShape& shape) {
  if (!shape.is_inter()) return bundles;
  std::vector<EdgeBundle> crossing;
  for (const EdgeBundle& bundle : bundles) {
    for (const int member : {0, shape.first_group}) {
      const EdgeBundle part{overlap(bundle.senders, shape.group_of(member)),
                            overlap(bundle.receivers, shape.peers(member))};
      if (part.senders.size() > 0 && part.receivers.size() > 0) crossing.push_back(part);
    }
  }
  return crossing;
}

}  // namespace wiring

Topology Topology::parse(std::string_view text) {
  if (lower_case(text) == "ring") return {};
  const std::size_t open = text.find('(');
  if (open == std::string_view::npos || !text.ends_with(')'))
    throw InputError("expected a topology like ring, cart(2p,3), graph(0-1,1-2) or dist_graph(0-1), not '{:.100}'",
                     text);
  Topology topology;
  topology.kind = static_cast<Kind>(parse_choice(text.substr(0, open), "topology", topology_kinds()));
  const std::string inside = lower_case(trim(text.substr(open + 1, text.size() - open - 2)));
  if (inside.empty() && topology.kind != Kind::cart) return topology;
  if (inside.empty()) throw InputError("a grid needs a dimension, as in cart(2p)");
  for (std::string_view item : split(inside, ',')) {
    item = trim(item);
    if (topology.kind == Kind::cart) {
      const bool is_periodic = item.ends_with('p');
      item.remove_suffix(is_periodic ? 1 : 0);
      topology.axes.push_back({parse_up_to_ranks(item, "a dimension's size", 1), is_periodic});
      continue;
    }
    const std::vector<std::string_view> ends = split(item, '-');
    if (ends.size() != 2) throw InputError("expected an edge like 0-1, not '{:.100}'", item);
    topology.pairs.emplace_back(parse_up_to_ranks(ends[0], "an edge's rank", 0),
                                parse_up_to_ranks(ends[1], "an edge's rank", 0));
  }
  if (std::ssize(topology.axes) > limits::grid_dimensions || std::ssize(topology.pairs) > limits::graph_edges)
    throw InputError("the topology is past the limit of {} dimensions or {} edges", limits::grid_dimensions,
                     limits::graph_edges);
  return topology;
}

std::string Topology::text() const {
  if (*this == Topology()) return "ring";
  std::vector<std::string> items;
  items.reserve(axes.size() + pairs.size());
  for (const Axis& axis : axes) items.push_back(fmt::format("{}{}", axis.ranks, axis.is_periodic ? "p" : ""));
  for (const auto& [from, to] : pairs) items.push_back(fmt::format("{}-{}", from, to));
  return fmt::format("{}({})", topology_kinds()[static_cast<std::size_t>(kind)], fmt::join(items, ","));
}

void Topology::validate(int ranks) const {
  std::int64_t places = 1;
  for (const Axis& axis : axes) places = std::min<std::int64_t>(places * axis.ranks, INT32_MAX);
  if (!axes.empty() && places != ranks)
    throw InputError("{} needs {}, but the communicator has {}", text(), plural(places, "rank"), ranks);
  for (const auto& [from, to] : pairs) {
    if (std::max(from, to) >= ranks)
      throw InputError("the edge {}-{} leaves the communicator, which has {}", from, to, plural(ranks, "rank"));
  }
}

std::vector<Topology::Axis> Topology::axes_for(int ranks) const {
  return *this == Topology() ? std::vector{Axis{ranks, true}} : axes;
}

std::vector<Edge> Topology::edges(int ranks) const {
  if (kind == Kind::cart) return grid_edges(axes_for(ranks), ranks);
  // Between two ranks, the kth edge out is the kth edge in.
  std::vector<Edge> edges;
  std::vector<int> sent(static_cast<std::size_t>(ranks));
  std::vector<int> received(sent.size());
  const auto join = [&](int from, int to) {
    if (std::max(from, to) < ranks) edges.push_back({from, to, sent[from]++, received[to]++});
  };
  for (const auto& [from, to] : pairs) {
    join(from, to);
    if (kind == Kind::graph && from != to) join(to, from);
  }
  return edges;
}

std::vector<int> Topology::neighbours(int ranks, int rank, Side side) const {
  std::vector<int> others;
  for (const Edge& edge : edges(ranks)) {
    if (edge.rank_on(side) != rank) continue;
    const auto block = static_cast<std::size_t>(edge.block_on(side));
    others.resize(std::max(others.size(), block + 1));
    others[block] = side == Side::send ? edge.receiver : edge.sender;
  }
  return others;
}

}  // namespace collcheck
