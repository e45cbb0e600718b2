// Binomial broadcasts within the root's node, among the node leaders, and within the other nodes. A rank whose type
// has gaps holds the message packed, so that it walks the type once and not for every child.
//
// Cost: log(nodes) rounds of n bytes on the network, and 2 log(ranks a node) within nodes. Scratch: n, with gaps.
#include <limits.h>

#include "algorithms.h"
#include "common/scratch.h"
#include "common/topology.h"
#include "common/transfer.h"
#include "common/tree_spread.h"
#include "common/try.h"

static int bcast_across_levels(Block message, int root, const Topology* topology, const Channel* channel) {
  int error = MPI_SUCCESS;
  const Place origin = topology->places[root];
  const bool on_root_node = topology->places[channel->rank].node == origin.node;
  if (on_root_node) TRY(tree_bcast(message, origin.local, &topology->node));
  if (topology->node.rank == 0) TRY(tree_bcast(message, origin.node, &topology->leaders));
  if (!on_root_node) TRY(tree_bcast(message, 0, &topology->node));

done:
  return error;
}

int bcast_two_level(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  int error = MPI_SUCCESS;
  Scratch packed = {0};
  const Channel* channel;
  const Topology* topology;
  const Block message = block_at(buffer, count, type);
  const MPI_Count bytes = block_bytes(message);
  if (bytes == 0) return MPI_SUCCESS;
  TRY(channel_of(comm, &channel));
  TRY(topology_of(comm, &topology));
  // MPI_PACKED matches any type, so each rank decides for itself.
  if (type_is_dense(type) || bytes > INT_MAX) return bcast_across_levels(message, root, topology, channel);

  TRY(scratch_for_send(&packed, (int)bytes, MPI_PACKED));
  if (channel->rank == root) TRY(block_pack(message, packed.block, channel));
  TRY(bcast_across_levels(packed.block, root, topology, channel));
  if (channel->rank != root) TRY(block_unpack(packed.block, message, channel));

done:
  smpi_free_tmp_buffer(packed.base);
  return error;
}
