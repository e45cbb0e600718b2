// Communicators of loaded code, with their groups and their Cartesian topologies.
#include <dlfcn.h>

#include <numeric>

#include "worker/simgrid/repairs/repairs.hpp"
#include "worker/simgrid/standard_collectives.hpp"

namespace collcheck::sim::repaired {

// SimGrid's own grids get sub-grids and the factors of squares wrong, and stick to split communicators.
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

int Comm_rank(MPI_Comm comm, int* rank) { return give(comm->rank(), rank); }

int Comm_size(MPI_Comm comm, int* ranks) { return give(comm->size(), ranks); }

int inherit_handler(MPI_Comm parent, MPI_Comm made) {
  if (made != MPI_COMM_NULL) properties_of(made).handler = properties_of(parent).handler;
  return MPI_SUCCESS;
}

int Comm_dup(MPI_Comm comm, MPI_Comm* made) {
  PMPI_Comm_dup(comm, made);
  inherit_handler(comm, *made);
  properties_of(*made).topology = properties_of(comm).topology;
  const int code = copy_attributes(comm, *made);
  if (code != MPI_SUCCESS) MPI_Comm_free(made);
  return code;
}

int Comm_split(MPI_Comm comm, int colour, int key, MPI_Comm* made) {
  PMPI_Comm_split(comm, colour, key, made);
  return inherit_handler(comm, *made);
}

// MPI may ignore any hint, and this one ignores them all.
int Comm_dup_with_info(MPI_Comm comm, MPI_Info /*info*/, MPI_Comm* made) { return Comm_dup(comm, made); }

// All that makes SimGrid's duplicate wait is the broadcast of its number. Here the ranks look that up instead.
int Comm_idup(MPI_Comm comm, MPI_Comm* made, MPI_Request* request) {
  using Broadcast = int (*)(void*, int, MPI_Datatype, int, MPI_Comm);
  static auto* const broadcast = static_cast<Broadcast*>(dlsym(RTLD_DEFAULT, "_ZN7simgrid4smpi5colls5bcastE"));
  static std::map<std::pair<int, int>, int> numbers;  // by the parent's number and how many it had before
  static int number = 0;
  constexpr int first_number = 1 << 30;
  if (broadcast == nullptr) cannot_simulate("MPI_Comm_idup");
  const std::pair origin(comm->id(), properties_of(comm).nonblocking_duplicates++);
  number = numbers.try_emplace(origin, first_number + static_cast<int>(numbers.size())).first->second;
  static Broadcast usual = nullptr;
  usual = std::exchange(*broadcast, [](void* buffer, int, MPI_Datatype, int, MPI_Comm) -> int {
    *broadcast = usual;
    *static_cast<int*>(buffer) = number;
    return MPI_SUCCESS;
  });
  if (const int code = Comm_dup(comm, made); code != MPI_SUCCESS) return code;
  return standard_barrier(comm, request);
}

// SimGrid's own ignores the key, and its result matches the messages of any communicator.
int Comm_split_type(MPI_Comm comm, int type, int key, MPI_Info /*info*/, MPI_Comm* made) {
  require(type == MPI_COMM_TYPE_SHARED || type == MPI_UNDEFINED, "with an unknown type of split");
  const int node = world->c.nodes[running->process];
  return Comm_split(comm, type == MPI_COMM_TYPE_SHARED ? node : MPI_UNDEFINED, key, made);
}

std::vector<int> ranks_in(MPI_Comm comm, MPI_Group group) {
  int size = 0;
  PMPI_Group_size(group, &size);
  std::vector<int> ranks;
  for (int member = 0; member < size; ++member) {
    PMPI_Group_translate_ranks(group, 1, &member, comm->group(), &ranks.emplace_back());
    require(ranks.back() != MPI_UNDEFINED, "with a group that has a process from outside the communicator");
  }
  return ranks;
}

int Comm_create(MPI_Comm comm, MPI_Group group, MPI_Comm* made) {
  ranks_in(comm, group);
  PMPI_Comm_create(comm, group, made);
  return inherit_handler(comm, *made);
}

int Comm_create_group(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm* made) {
  watch::check_tag(tag);
  return Comm_create(comm, group, made);
}

int Comm_free(MPI_Comm* comm) {
  MPI_Comm freed = *comm;
  freed->ref();
  MPI_Comm_free(comm);
  watch::retire({Sort::communicator, value_of(freed)}, [freed] { smpi::Comm::unref(freed); });
  return MPI_SUCCESS;
}

auto* Comm_disconnect = &Comm_free;

int Comm_get_parent(MPI_Comm* parent) { return give(MPI_COMM_NULL, parent); }

// SimGrid's own keeps the order of the second group, not of the first.
int Group_intersection(MPI_Group first, MPI_Group second, MPI_Group* made) {
  return PMPI_Group_intersection(second, first, made);
}

// These two refuse a null pointer even for an empty list.
int Group_excl(MPI_Group group, int count, const int* ranks, MPI_Group* made) {
  return PMPI_Group_excl(group, count, count == 0 ? &count : ranks, made);
}

int Group_translate_ranks(MPI_Group from, int count, const int* ranks, MPI_Group to, int* translated) {
  checked_list(translated, count);
  return checked_list(ranks, count).empty() ? MPI_SUCCESS
                                            : PMPI_Group_translate_ranks(from, count, ranks, to, translated);
}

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
  append(shape, grid.periodic);
  agree_on_call(comm, std::move(shape));
  Comm_split(comm, colour, 0, made);
  if (*made != MPI_COMM_NULL) properties_of(*made).topology = std::make_shared<Topology>(grid);
  return MPI_SUCCESS;
}

int Cart_create(MPI_Comm comm, int dimensions, const int* sizes, const int* periodic, int /*reorder*/, MPI_Comm* made) {
  const Topology grid = checked_grid(comm, dimensions, sizes, periodic);
  return split_into(grid, comm, comm->rank() < grid.ranks() ? 0 : MPI_UNDEFINED, made);
}

int Cart_map(MPI_Comm comm, int dimensions, const int* sizes, const int* periodic, int* rank) {
  return give(comm->rank() < checked_grid(comm, dimensions, sizes, periodic).ranks() ? comm->rank() : MPI_UNDEFINED,
              rank);
}

int Cart_sub(MPI_Comm comm, const int* remains, MPI_Comm* made) {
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

int Topo_test(MPI_Comm comm, int* topology) {
  return give(properties_of(comm).topology ? MPI_CART : MPI_UNDEFINED, topology);
}

int Cartdim_get(MPI_Comm comm, int* dimensions) { return give(grid_of(comm).dimensions(), dimensions); }

int Cart_coords(MPI_Comm comm, int rank, int room, int* place) {
  require(rank >= 0 && rank < comm->size(), "with a rank outside the communicator");
  return give_list(grid_of(comm).coordinates(rank), room, place);
}

int Cart_get(MPI_Comm comm, int room, int* sizes, int* periodic, int* place) {
  give_list(grid_of(comm).sizes, room, sizes);
  give_list(grid_of(comm).periodic, room, periodic);
  return Cart_coords(comm, comm->rank(), room, place);
}

int Cart_rank(MPI_Comm comm, const int* place, int* rank) {
  *rank = grid_of(comm).rank_at(checked_list(place, grid_of(comm).dimensions()));
  require(*rank != MPI_PROC_NULL, "with coordinates outside a grid that is not periodic");
  return MPI_SUCCESS;
}

int Cart_shift(MPI_Comm comm, int direction, int steps, int* source, int* destination) {
  const Topology& grid = grid_of(comm);
  require(direction >= 0 && direction < grid.dimensions(), "with a direction that the grid does not have");
  const auto neighbour = [&](int distance) {
    std::vector<int> place = grid.coordinates(comm->rank());
    place[direction] += distance;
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

int Dims_create(int ranks, int dimensions, int* sizes) {
  std::vector<int*> open;
  for (int& size : checked_list(sizes, dimensions)) {
    require(size == 0 || (size > 0 && ranks % size == 0), "with a size that does not divide the number of ranks");
    if (size == 0) open.push_back(&size);
    ranks /= std::max(size, 1);
  }
  require(factorise(ranks, ranks, open), "with sizes that cannot make up the number of ranks");
  return MPI_SUCCESS;
}

}  // namespace collcheck::sim::repaired
