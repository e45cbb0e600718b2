// The grid or graph of a neighbourhood collective's communicator, by the rules of MPI 4.1, 8.6.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/model/pattern.hpp"

namespace collcheck {

// Beyond the rim of a grid: MPI_PROC_NULL.
constexpr int no_rank = -1;

// By default a ring of all ranks: a Cartesian grid that names no axis.
struct Topology {
  enum class Kind { cart, graph, dist_graph };
  struct Axis {
    int ranks = 1;
    bool is_periodic = false;

    bool operator==(const Axis&) const = default;
  };

  Kind kind = Kind::cart;
  std::vector<Axis> axes;
  std::vector<std::pair<int, int>> pairs;  // of a graph, joined both ways; of a distributed one, from first to second

  // "ring", "cart(2p,3)", "graph(0-1,1-1)" or "dist_graph(0-1,0-1)". Throws InputError.
  static Topology parse(std::string_view text);
  [[nodiscard]] std::string text() const;

  // Throws InputError unless it fits a communicator of that size.
  void validate(int ranks) const;

  // None for a graph.
  [[nodiscard]] std::vector<Axis> axes_for(int ranks) const;

  // Each block of each rank is in one of these. The block of a neighbour that is not there is joined to `no_rank`.
  [[nodiscard]] std::vector<Edge> edges(int ranks) const;

  // The destinations or the sources of a rank, in the order of its blocks.
  [[nodiscard]] std::vector<int> neighbours(int ranks, int rank, Side side) const;

  bool operator==(const Topology&) const = default;
};

}  // namespace collcheck
