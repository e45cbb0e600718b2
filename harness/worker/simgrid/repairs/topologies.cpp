// Cartesian topologies. SimGrid's own get sub-grids and the factors of squares wrong, and stick to split communicators.
#include <functional>
#include <numeric>

#include "worker/simgrid/repairs/communicators.hpp"
#include "worker/simgrid/repairs/properties.hpp"
#include "worker/simgrid/repairs/repairs.hpp"

namespace collcheck::sim {

struct Topology {
  std::vector<int> sizes;
  std::vector<int> periodic;

  [[nodiscard]] int dimensions() const { return static_cast<int>(sizes.size()); }
  [[nodiscard]] int ranks() const { return std::accumulate(sizes.begin(), sizes.end(), 1, std::multiplies()); }

  [[nodiscard]] std::vector<int> coordinates(int rank) const {
    std::vector<int> place(sizes.size());
    for (std::size_t at = sizes.size(); at-- > 0; rank /= sizes[at]) place[at] = rank % sizes[at];
    return place;
  }

  // MPI_PROC_NULL beyond an edge.
  [[nodiscard]] int rank_at(std::span<const int> place) const {
    int rank = 0;
    for (std::size_t at = 0; at < sizes.size(); ++at) {
      const int wrapped = (place[at] % sizes[at] + sizes[at]) % sizes[at];
      if (wrapped != place[at] && periodic[at] == 0) return MPI_PROC_NULL;
      rank = rank * sizes[at] + wrapped;
    }
    return rank;
  }
};

namespace topologies {
namespace {

const Topology& grid_of(MPI_Comm comm) {
  const Topology* grid = properties_of(comm).topology.get();
  require(grid != nullptr, "with a communicator that is no grid");
  return *grid;
}

Topology checked_grid(MPI_Comm comm, int dimensions, const int* sizes, const int* periodic) {
  Topology grid;
  for (const int size : checked_list(sizes, dimensions)) {
    require(size > 0, "with a size that is not positive");
    grid.sizes.push_back(size);
  }
  for (const int wraps : checked_list(periodic, dimensions)) grid.periodic.push_back(static_cast<int>(wraps != 0));
  require(grid.ranks() <= comm->size(), "with a grid that is larger than the communicator");
  return grid;
}

int split_into(const Topology& grid, MPI_Comm comm, int colour, MPI_Comm* made) {
  std::vector<int> shape = grid.sizes;
  shape.insert(shape.end(), grid.periodic.begin(), grid.periodic.end());
  agree_on_call(comm, std::move(shape));
  split_communicator(comm, colour, 0, made);
  if (*made != MPI_COMM_NULL) properties_of(*made).topology = std::make_shared<Topology>(grid);
  return MPI_SUCCESS;
}

int create(MPI_Comm comm, int dimensions, const int* sizes, const int* periodic, int /*reorder*/, MPI_Comm* made) {
  const Topology grid = checked_grid(comm, dimensions, sizes, periodic);
  return split_into(grid, comm, comm->rank() < grid.ranks() ? 0 : MPI_UNDEFINED, made);
}

int map(MPI_Comm comm, int dimensions, const int* sizes, const int* periodic, int* rank) {
  *rank = comm->rank() < checked_grid(comm, dimensions, sizes, periodic).ranks() ? comm->rank() : MPI_UNDEFINED;
  return MPI_SUCCESS;
}

int sub(MPI_Comm comm, const int* remains, MPI_Comm* made) {
  const Topology& whole = grid_of(comm);
  std::vector<int> corner = whole.coordinates(comm->rank());
  Topology part;
  for (std::size_t at = 0; const int stays : checked_list(remains, whole.dimensions())) {
    if (stays != 0) {
      part.sizes.push_back(whole.sizes[at]);
      part.periodic.push_back(whole.periodic[at]);
      corner[at] = 0;
    }
    ++at;
  }
  return split_into(part, comm, whole.rank_at(corner), made);
}

int kind(MPI_Comm comm, int* topology) {
  *topology = properties_of(comm).topology ? MPI_CART : MPI_UNDEFINED;
  return MPI_SUCCESS;
}

int get_dimensions(MPI_Comm comm, int* dimensions) {
  *dimensions = grid_of(comm).dimensions();
  return MPI_SUCCESS;
}

int give(const std::vector<int>& values, int room, int* list) {
  require(room >= std::ssize(values), "with an array that is too short");
  std::copy(values.begin(), values.end(), checked_list(list, static_cast<int>(values.size())).begin());
  return MPI_SUCCESS;
}

int get_coordinates(MPI_Comm comm, int rank, int room, int* place) {
  require(rank >= 0 && rank < comm->size(), "with a rank outside the communicator");
  return give(grid_of(comm).coordinates(rank), room, place);
}

int get(MPI_Comm comm, int room, int* sizes, int* periodic, int* place) {
  give(grid_of(comm).sizes, room, sizes);
  give(grid_of(comm).periodic, room, periodic);
  return get_coordinates(comm, comm->rank(), room, place);
}

int get_rank(MPI_Comm comm, const int* place, int* rank) {
  *rank = grid_of(comm).rank_at(checked_list(place, grid_of(comm).dimensions()));
  require(*rank != MPI_PROC_NULL, "with coordinates outside a grid that is not periodic");
  return MPI_SUCCESS;
}

int shift(MPI_Comm comm, int direction, int steps, int* source, int* destination) {
  const Topology& grid = grid_of(comm);
  require(direction >= 0 && direction < grid.dimensions(), "with a direction that the grid does not have");
  const auto neighbour = [&](int distance) {
    std::vector<int> place = grid.coordinates(comm->rank());
    place[static_cast<std::size_t>(direction)] += distance;
    return grid.rank_at(place);
  };
  *source = neighbour(-steps);
  *destination = neighbour(steps);
  return MPI_SUCCESS;
}

// Factors of `ranks` that do not ascend or exceed `most`, each as small as those before it allow.
bool factorise(int ranks, int most, std::span<int* const> factors) {
  if (factors.empty()) return ranks == 1;
  for (int& first = *factors.front() = 1; first <= std::min(ranks, most); ++first) {
    if (ranks % first == 0 && factorise(ranks / first, first, factors.subspan(1))) return true;
  }
  return false;
}

int choose_sizes(int ranks, int dimensions, int* sizes) {
  std::vector<int*> open;
  for (int& size : checked_list(sizes, dimensions)) {
    require(size == 0 || (size > 0 && ranks % size == 0), "with a size that does not divide the number of ranks");
    if (size == 0) open.push_back(&size);
    ranks /= std::max(size, 1);
  }
  require(factorise(ranks, ranks, open), "with sizes that cannot make up the number of ranks");
  return MPI_SUCCESS;
}

}  // namespace
}  // namespace topologies

void add_topology_repairs(Repairs& calls) {
  calls.add("MPI_Cart_create", &topologies::create);
  calls.add("MPI_Cart_sub", &topologies::sub);
  calls.add("MPI_Cart_map", &topologies::map);
  calls.add("MPI_Topo_test", &topologies::kind);
  calls.add("MPI_Cartdim_get", &topologies::get_dimensions);
  calls.add("MPI_Cart_get", &topologies::get);
  calls.add("MPI_Cart_coords", &topologies::get_coordinates);
  calls.add("MPI_Cart_rank", &topologies::get_rank);
  calls.add("MPI_Cart_shift", &topologies::shift);
  calls.add("MPI_Dims_create", &topologies::choose_sizes);
}

}  // namespace collcheck::sim
