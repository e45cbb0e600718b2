// Who is whose neighbour.
#include <set>

#include "common/basics/ranges.hpp"
#include "common/keys/rows.hpp"

namespace collcheck {
namespace {

using Axis = Topology::Axis;

Topology random_grid(Random& random, int ranks) {
  Topology grid;
  for (int left = random.pick({1, 1, 2, 2, 3}); left > 0; --left) {
    std::vector<int> divisors;
    for (int divisor = left > 1 ? 1 : ranks; divisor <= ranks; ++divisor) {
      if (ranks % divisor == 0) divisors.push_back(divisor);
    }
    grid.axes.push_back({random.pick(divisors), random.percent(55)});
    ranks /= grid.axes.back().ranks;
  }
  random.shuffle(grid.axes);
  return grid;
}

// A third have no repeated edge and no loop, so that a fault on those cannot hide the others.
Topology random_graph(Random& random, int ranks) {
  Topology graph{.kind = random.percent(60) ? Topology::Kind::dist_graph : Topology::Kind::graph};
  const bool is_simple = random.percent(35);
  const int joined = ranks > 1 && random.percent(25) ? ranks - 1 : ranks;
  const int first = random.between(0, ranks - joined);
  const auto has = [&](int from, int to) { return contains(graph.pairs, std::pair(from, to)); };
  for (int left = random.between(1, std::min(2 * joined + 1, limits::graph_edges)); left > 0; --left) {
    std::pair edge(random.between(first, first + joined - 1), 0);
    edge.second = random.between(first, first + joined - 1);
    if (!graph.pairs.empty() && random.percent(20)) edge = random.pick(graph.pairs);
    const auto [from, to] = edge;
    const bool repeats = has(from, to) || (graph.kind == Topology::Kind::graph && has(to, from));
    if (!is_simple || (from != to && !repeats)) graph.pairs.push_back(edge);
  }
  return graph;
}

void draw_topology(Draw& draw, Case& c) {
  c.topology = (draw.random.percent(50) ? random_grid : random_graph)(draw.random, c.comm_size());
}

Cases plainer_topologies(const Case& c) {
  const Topology& own = c.topology;
  Cases cases;
  if (own.axes.size() > 1) cases.emplace_back(c).topology.axes = {{c.comm_size(), false}};
  for (std::size_t index = 0; index < own.axes.size(); ++index) {
    if (own.axes.size() == 1) break;
    Topology fewer = own;
    fewer.axes.erase(fewer.axes.begin() + static_cast<std::ptrdiff_t>(index));
    const int ranks = c.comm_size() / own.axes[index].ranks;
    cases.push_back(with_ranks(c, [&](int rank) { return rank < ranks; }));
    cases.back().topology = fewer;
  }
  const auto middle = own.pairs.begin() + std::ssize(own.pairs) / 2;
  if (own.pairs.size() > 3) {
    cases.emplace_back(c).topology.pairs = {own.pairs.begin(), middle};
    cases.emplace_back(c).topology.pairs = {middle, own.pairs.end()};
  }
  constexpr std::ptrdiff_t most_tried_singly = 24;
  for (std::ptrdiff_t index = std::min(std::ssize(own.pairs), most_tried_singly) - 1; index >= 0; --index) {
    auto& pairs = cases.emplace_back(c).topology.pairs;
    pairs.erase(pairs.begin() + index);
  }
  return cases;
}

// The same neighbours where another kind of topology can say so, and the plain ones of each kind.
Cases other_topologies(const Case& c) {
  const int ranks = c.comm_size();
  Cases cases;
  const std::vector<Axis> axes = c.topology.axes_for(ranks);
  for (std::size_t index = 0; index < axes.size(); ++index) {
    std::vector<Axis>& changed = cases.emplace_back(c).topology.axes = axes;
    changed[index].is_periodic = !changed[index].is_periodic;
  }
  cases.emplace_back(c).topology = {.axes = {{ranks, false}}};
  for (const Topology::Kind kind : {Topology::Kind::graph, Topology::Kind::dist_graph}) {
    Topology& same = cases.emplace_back(c).topology = {.kind = kind};
    for (const Edge& edge : c.topology.edges(ranks)) {
      const bool is_named = kind == Topology::Kind::dist_graph || edge.sender <= edge.receiver;
      if (is_named && edge.sender != no_rank && edge.receiver != no_rank)
        same.pairs.emplace_back(edge.sender, edge.receiver);
    }
    Topology& chain = cases.emplace_back(c).topology = {.kind = kind};
    for (int rank = 1; rank < ranks; ++rank) chain.pairs.emplace_back(rank - 1, rank);
  }
  return cases;
}

void take_topology(Case& c, const Case& donor) {
  c = with_nodes(c, donor.comm_nodes());
  c.topology = donor.topology;
}

CaseTest of_topology(bool (*test)(const Topology& topology, int ranks)) {
  return [=](const Case& c) { return c.call.operation->is_neighbourhood() && test(c.topology, c.comm_size()); };
}

template <class Item, class Predicate>
bool has_one(const std::vector<Item>& items, Predicate predicate) {
  return std::ranges::any_of(items, predicate);
}

bool has_short_ring(const Topology& topology, int ranks) {
  return has_one(topology.axes_for(ranks), [](Axis axis) { return axis.is_periodic && axis.ranks <= 2; });
}

bool has_repeated_edge(const Topology& topology, int ranks) {
  std::set<std::pair<int, int>> seen;
  return has_one(topology.edges(ranks), [&](const Edge& edge) {
    return edge.sender != no_rank && edge.receiver != no_rank && !seen.emplace(edge.sender, edge.receiver).second;
  });
}

bool has_loop(const Topology& topology, int ranks) {
  return has_one(topology.edges(ranks), [](const Edge& edge) { return edge.sender == edge.receiver; });
}

bool has_rim(const Topology& topology, int /*ranks*/) {
  return has_one(topology.axes, [](Axis axis) { return !axis.is_periodic; });
}

// Whether the test holds for some rank's numbers of destinations and sources.
template <class Test>
bool has_degrees(const Topology& topology, int ranks, Test test) {
  for (int rank = 0; rank < ranks; ++rank) {
    if (test(topology.neighbours(ranks, rank, Side::send).size(),
             topology.neighbours(ranks, rank, Side::receive).size()))
      return true;
  }
  return false;
}

bool has_isolated_rank(const Topology& topology, int ranks) {
  return has_degrees(topology, ranks, [](std::size_t out, std::size_t in) { return out == 0 || in == 0; });
}

bool has_unequal_degrees(const Topology& topology, int ranks) {
  return has_degrees(topology, ranks, std::not_equal_to());
}

std::vector<Trait> topology_traits() {
  return {flag_trait(11, "short_ring", "a periodic dimension of size 1 or 2", "no periodic dimension of size 1 or 2",
                     of_topology(has_short_ring)),
          flag_trait(12, "repeated_edges", "two edges from one rank to one rank", "no repeated edge",
                     of_topology(has_repeated_edge)),
          flag_trait(13, "self_loops", "a rank that is its own neighbour", "no rank that is its own neighbour",
                     of_topology(has_loop)),
          flag_trait(14, "null_neighbours", "a neighbour that is MPI_PROC_NULL", "no neighbour that is MPI_PROC_NULL",
                     of_topology(has_rim)),
          flag_trait(16, "isolated_ranks", "a rank with no source or no destination",
                     "a source and a destination for each rank", of_topology(has_isolated_rank)),
          flag_trait(17, "unequal_degrees", "a rank with unequal numbers of sources and destinations",
                     "as many sources as destinations on each rank", of_topology(has_unequal_degrees)),
          flag_trait(381, "graph", "a graph topology", "a Cartesian topology",
                     of_topology([](const Topology& topology, int) { return topology.kind != Topology::Kind::cart; })),
          flag_trait(
              382, "dist_graph", "a distributed graph", "no distributed graph",
              of_topology([](const Topology& topology, int) { return topology.kind == Topology::Kind::dist_graph; })),
          flag_trait(383, "several_dimensions", "a grid of several dimensions", "no grid of several dimensions",
                     of_topology([](const Topology& topology, int) { return topology.axes.size() > 1; }))};
}

}  // namespace

std::vector<Key> topology_keys() {
  return {{.name = "topology",
           .help = "of a neighbourhood collective: ring, cart(2p,3), graph(0-1,1-1) or dist_graph(0-1,0-1)",
           .applies = [](const TargetName& target) { return target.operation->is_neighbourhood(); },
           .syntax = member_syntax(&Case::topology, Topology::parse,
                                   [](const Topology& topology) { return topology.text(); }),
           .draw = {DrawStage::plan, draw_topology},
           .shrink = {ShrinkStage::ranks, plainer_topologies},
           .dropping = Dropping::alone,
           .neighbours = other_topologies,
           .graft = take_topology,
           .traits = topology_traits()}};
}

}  // namespace collcheck
