// The communicators on which a case makes its calls.
#include "common/model/plan.hpp"
#include "worker/call/mpi_handles.hpp"

namespace collcheck {

MPI_Comm make_communicator(const Case& c, MPI_Comm world, bool is_last) {
  MPI_Comm comm = world;
  if (c.comm == CommKind::dup || (c.comm == CommKind::world && !is_last)) MPI_Comm_dup(world, &comm);
  if (c.comm == CommKind::listed) {
    MPI_Group everyone = MPI_GROUP_NULL;
    MPI_Group members = MPI_GROUP_NULL;
    MPI_Comm_group(world, &everyone);
    MPI_Group_incl(everyone, c.comm_size(), c.members.data(), &members);
    MPI_Comm_create(world, members, &comm);
    MPI_Group_free(&members);
    MPI_Group_free(&everyone);
  }
  return comm;
}

MPI_Comm shaped_communicator(const Case& c, MPI_Comm comm, int rank) {
  constexpr int keep_order = 0;
  // Even an empty list has an address.
  static constexpr int nothing = 0;
  const auto address = [](const std::vector<int>& list) { return list.empty() ? &nothing : list.data(); };
  const auto size = [](const std::vector<int>& list) { return static_cast<int>(list.size()); };
  const auto [into, first, second] = shaping_of(c, rank);
  MPI_Comm made = comm;
  if (into == Shaping::Into::duplicate) {
    MPI_Comm_dup(comm, &made);
  } else if (into == Shaping::Into::two_groups) {
    MPI_Comm group = MPI_COMM_NULL;
    MPI_Comm_split(comm, c.shape().group_of(rank).first, rank, &group);
    MPI_Intercomm_create(group, 0, comm, c.shape().peers(rank).first, intercomm_tag, &made);
    MPI_Comm_free(&group);
  } else if (into == Shaping::Into::grid) {
    MPI_Cart_create(comm, size(first), address(first), address(second), keep_order, &made);
  } else if (into == Shaping::Into::graph) {
    MPI_Graph_create(comm, size(first), address(first), address(second), keep_order, &made);
  } else if (into == Shaping::Into::distributed_graph) {
    // GCC takes MPI_UNWEIGHTED for an array that is too short.
    const std::vector<int> weights(first.size() + second.size(), 1);
    MPI_Dist_graph_create_adjacent(comm, size(first), address(first), address(weights), size(second), address(second),
                                   address(weights), MPI_INFO_NULL, keep_order, &made);
  }
  return made;
}

}  // namespace collcheck
