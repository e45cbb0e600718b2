#include "worker/simgrid/repairs/communicators.hpp"

#include <dlfcn.h>

#include <map>

#include "worker/simgrid/repairs/properties.hpp"
#include "worker/simgrid/repairs/repairs.hpp"
#include "worker/simgrid/standard_collectives.hpp"

namespace collcheck::sim {
namespace communicators {
namespace {

int own_rank(MPI_Comm comm, int* rank) {
  *rank = comm->rank();
  return MPI_SUCCESS;
}

int size(MPI_Comm comm, int* ranks) {
  *ranks = comm->size();
  return MPI_SUCCESS;
}

int inherit_handler(MPI_Comm parent, MPI_Comm made) {
  if (made != MPI_COMM_NULL) properties_of(made).handler = properties_of(parent).handler;
  return MPI_SUCCESS;
}

int duplicate(MPI_Comm comm, MPI_Comm* made) {
  PMPI_Comm_dup(comm, made);
  inherit_handler(comm, *made);
  properties_of(*made).topology = properties_of(comm).topology;
  const int code = copy_attributes(comm, *made);
  if (code != MPI_SUCCESS) MPI_Comm_free(made);
  return code;
}

// MPI may ignore any hint, and this one ignores them all.
int duplicate_with_info(MPI_Comm comm, MPI_Info /*info*/, MPI_Comm* made) { return duplicate(comm, made); }

// All that makes SimGrid's duplicate wait is the broadcast of its number. Here the ranks look that up instead.
int duplicate_without_waiting(MPI_Comm comm, MPI_Comm* made, MPI_Request* request) {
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
  if (const int code = duplicate(comm, made); code != MPI_SUCCESS) return code;
  return standard_barrier(comm, request);
}

// SimGrid's own ignores the key, and its result matches the messages of any communicator.
int split_type(MPI_Comm comm, int type, int key, MPI_Info /*info*/, MPI_Comm* made) {
  require(type == MPI_COMM_TYPE_SHARED || type == MPI_UNDEFINED, "with an unknown type of split");
  const int node = world->c.nodes[static_cast<std::size_t>(running->process)];
  return split_communicator(comm, type == MPI_COMM_TYPE_SHARED ? node : MPI_UNDEFINED, key, made);
}

int create(MPI_Comm comm, MPI_Group group, MPI_Comm* made) {
  ranks_in(comm, group);
  PMPI_Comm_create(comm, group, made);
  return inherit_handler(comm, *made);
}

int create_group(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm* made) {
  watch::check_tag(tag);
  return create(comm, group, made);
}

int free_communicator(MPI_Comm* comm) {
  MPI_Comm freed = *comm;
  freed->ref();
  MPI_Comm_free(comm);
  watch::retire({Sort::communicator, value_of(freed)}, [freed] { smpi::Comm::unref(freed); });
  return MPI_SUCCESS;
}

int get_parent(MPI_Comm* parent) {
  *parent = MPI_COMM_NULL;
  return MPI_SUCCESS;
}

// SimGrid's own keeps the order of the second group, not of the first.
int intersection(MPI_Group first, MPI_Group second, MPI_Group* made) {
  return PMPI_Group_intersection(second, first, made);
}

// These two refuse a null pointer even for an empty list.
int exclude(MPI_Group group, int count, const int* ranks, MPI_Group* made) {
  return PMPI_Group_excl(group, count, count == 0 ? &count : ranks, made);
}

int translate(MPI_Group from, int count, const int* ranks, MPI_Group to, int* translated) {
  checked_list(translated, count);
  return checked_list(ranks, count).empty() ? MPI_SUCCESS
                                            : PMPI_Group_translate_ranks(from, count, ranks, to, translated);
}

}  // namespace
}  // namespace communicators

int split_communicator(MPI_Comm comm, int colour, int key, MPI_Comm* made) {
  PMPI_Comm_split(comm, colour, key, made);
  return communicators::inherit_handler(comm, *made);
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

void add_communicator_repairs(Repairs& calls) {
  using namespace communicators;
  calls.add("MPI_Comm_rank", &own_rank);
  calls.add("MPI_Comm_size", &communicators::size);
  calls.add("MPI_Comm_dup", &communicators::duplicate);
  calls.add("MPI_Comm_dup_with_info", &duplicate_with_info);
  calls.add("MPI_Comm_idup", &duplicate_without_waiting);
  calls.add("MPI_Comm_split", &split_communicator);
  calls.add("MPI_Comm_split_type", &split_type);
  calls.add("MPI_Comm_create", &create);
  calls.add("MPI_Comm_create_group", &create_group);
  calls.add("MPI_Comm_free", &free_communicator);
  calls.add("MPI_Comm_disconnect", &free_communicator);
  calls.add("MPI_Comm_get_parent", &get_parent);

  calls.add("MPI_Group_translate_ranks", &translate);

  calls.add("MPI_Group_excl", &exclude);
  calls.add("MPI_Group_intersection", &intersection);
}

}  // namespace collcheck::sim
