// Who is whose neighbour.
#include "common/keys/rows.hpp"

namespace collcheck {
namespace {

using Axis = Topology::Axis;

Topology random_grid(Random& random, int ranks) {
  Topology grid;
  for (int left = random.pick({1, 1, 2, 2, 3}); left > 0; --left) {
    grid.axes.push_back({random.pick(divisors_of(ranks, left > 1 ? 1 : ranks, ranks)), random.percent(55)});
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
  c.topology = (draw.percent(50) ? random_grid : random_graph)(draw, c.comm_size());
}

Cases plainer_topologies(const Case& c) {
  const Topology& own = c.topology;
  Cases cases;
  if (own.axes.size() > 1) cases.emplace_back(c).topology.axes = {{c.comm_size(), false}};
  for (std::size_t index = 0; own.axes.size() > 1 && index < own.axes.size(); ++index) {
    const int ranks = c.comm_size() / own.axes[index].ranks;
    auto& axes = cases.emplace_back(with_ranks(c, [&](int rank) { return rank < ranks; })).topology.axes = own.axes;
    axes.erase(axes.begin() + static_cast<std::ptrdiff_t>(index));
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
  for (std::size_t index = 0; index < axes.size(); ++index)
    (cases.emplace_back(c).topology.axes = axes)[index].is_periodic = !axes[index].is_periodic;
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

CaseTest any_axis(bool (*test)(Axis axis)) {
  return [=](const Case& c) {
    return c.call.operation->is_neighbourhood() && std::ranges::any_of(c.topology.axes_for(c.comm_size()), test);
  };
}

// The test is given a rank with its destinations and its sources.
using Ranks = std::vector<int>;
CaseTest any_rank(bool (*test)(int rank, const Ranks& to, const Ranks& from)) {
  return [=](const Case& c) {
    const int ranks = c.call.operation->is_neighbourhood() ? c.comm_size() : 0;
    for (int rank = 0; rank < ranks; ++rank) {
      if (test(rank, c.topology.neighbours(ranks, rank, Side::send), c.topology.neighbours(ranks, rank, Side::receive)))
        return true;
    }
    return false;
  };
}

bool has_repeated_edge(int /*rank*/, const Ranks& to, const Ranks& /*from*/) {
  return std::ranges::any_of(to, [&](int other) { return other != no_rank && std::ranges::count(to, other) > 1; });
}

}  // namespace

void add_topology_keys(Rows& rows) {
  rows.member("topology", "of a neighbourhood collective: ring, cart(2p,3), graph(0-1,1-1) or dist_graph(0-1,0-1)",
              &Case::topology, Topology::parse, &Topology::text)
      .only_for([](const TargetName& target) { return target.operation->is_neighbourhood(); })
      .drawn(DrawStage::plan, draw_topology)
      .shrunk(ShrinkStage::ranks, plainer_topologies)
      .dropped(Dropping::alone)
      .tried_near(other_topologies)
      .grafted(take_topology)
      .flag(11, "short_ring", "a periodic dimension of size 1 or 2", "no periodic dimension of size 1 or 2",
            any_axis([](Axis axis) { return axis.is_periodic && axis.ranks <= 2; }))
      .flag(12, "repeated_edges", "two edges from one rank to one rank", "no repeated edge",
            any_rank(has_repeated_edge))
      .flag(13, "self_loops", "a rank that is its own neighbour", "no rank that is its own neighbour",
            any_rank([](int rank, const Ranks& to, const Ranks&) { return contains(to, rank); }))
      .flag(14, "null_neighbours", "a neighbour that is MPI_PROC_NULL", "no neighbour that is MPI_PROC_NULL",
            any_axis([](Axis axis) { return !axis.is_periodic; }))
      .flag(16, "isolated_ranks", "a rank with no source or no destination", "a source and a destination for each rank",
            any_rank([](int, const Ranks& to, const Ranks& from) { return to.empty() || from.empty(); }))
      .flag(17, "unequal_degrees", "a rank with unequal numbers of sources and destinations",
            "as many sources as destinations on each rank",
            any_rank([](int, const Ranks& to, const Ranks& from) { return to.size() != from.size(); }))
      .flag(381, "graph", "a graph topology", "a Cartesian topology",
            [](const Case& c) { return c.topology.kind != Topology::Kind::cart; })
      .flag(382, "dist_graph", "a distributed graph", "no distributed graph",
            [](const Case& c) { return c.topology.kind == Topology::Kind::dist_graph; })
      .flag(383, "several_dimensions", "a grid of several dimensions", "no grid of several dimensions",
            [](const Case& c) { return c.topology.axes.size() > 1; });
}

}  // namespace collcheck
