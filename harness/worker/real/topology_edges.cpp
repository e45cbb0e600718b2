#include "worker/real/topology_edges.hpp"

namespace collcheck::real {
namespace {

std::vector<int> neighbours_in(MPI_Comm comm, int kind, int rank, Side side) {
  std::vector<int> sources;
  int count = 0;
  if (kind == MPI_CART) {
    MPI_Cartdim_get(comm, &count);
    sources.resize(2 * static_cast<std::size_t>(count));
    for (int axis = 0; axis < count; ++axis)
      MPI_Cart_shift(comm, axis, 1, sources.data() + 2 * axis, sources.data() + 2 * axis + 1);
    return sources;
  }
  if (kind == MPI_GRAPH) {
    MPI_Graph_neighbors_count(comm, rank, &count);
    sources.resize(static_cast<std::size_t>(count));
    if (count > 0) MPI_Graph_neighbors(comm, rank, count, sources.data());
    return sources;
  }
  int out = 0;
  int is_weighted = 0;
  MPI_Dist_graph_neighbors_count(comm, &count, &out, &is_weighted);
  sources.resize(static_cast<std::size_t>(count + out) + 1);
  std::vector<int> destinations = sources;
  std::vector<int> weights = sources;
  MPI_Dist_graph_neighbors(comm, count, sources.data(), weights.data(), out, destinations.data(),
                           weights.data() + count);
  sources.resize(static_cast<std::size_t>(count));
  destinations.resize(static_cast<std::size_t>(out));
  return side == Side::send ? destinations : sources;
}

}  // namespace

std::optional<std::vector<Edge>> edges_of_topology(MPI_Comm comm, int rank, Side side, Holds sent) {
  int kind = MPI_UNDEFINED;
  MPI_Topo_test(comm, &kind);
  if (kind == MPI_UNDEFINED) return std::nullopt;
  const std::vector<int> others = neighbours_in(comm, kind, rank, side);
  std::vector<Edge> edges;
  for (int turn = 0; turn < std::ssize(others); ++turn) {
    // On a grid, what is sent down arrives from above.
    const int block = side == Side::receive && kind == MPI_CART ? turn ^ 1 : turn;
    const int other = others[static_cast<std::size_t>(block)];
    if (other == MPI_PROC_NULL) continue;
    edges.push_back(side == Side::send ? Edge{rank, other, sent == Holds::each ? block : 0, 0}
                                       : Edge{other, rank, 0, block});
  }
  return edges;
}

}  // namespace collcheck::real
