#include "common/two_level_scatter.h"

#include <limits.h>
#include <stdlib.h>

#include "common/direct.h"
#include "common/scratch.h"
#include "common/topology.h"
#include "common/transfer.h"
#include "common/tree_spread.h"
#include "common/try.h"

// Sets starts[i], which is zero on entry, to the number of ranks on the nodes before position i of the leaders' tree.
static void count_node_starts(int* starts, int root_node, const Topology* topology, int size) {
  for (int rank = 0; rank < size; rank++) {
    starts[tree_mirror(root_node, topology->places[rank].node, topology->nodes) + 1]++;
  }
  for (int position = 0; position < topology->nodes; position++) starts[position + 1] += starts[position];
}

// Orders the blocks by their node's position, then by their position within the node.
static int pack_by_node(const Layout* all, Block staged, const int* starts, const Topology* topology,
                        const Channel* channel) {
  int error = MPI_SUCCESS;
  const int root_node = topology->places[channel->rank].node;
  const Layout slots = layout_even(staged.data, staged.count / channel->size, MPI_PACKED);
  for (int rank = 0; rank < channel->size; rank++) {
    const Place place = topology->places[rank];
    const int position = tree_mirror(root_node, place.node, topology->nodes);
    const int slot = starts[position] + tree_mirror(0, place.local, starts[position + 1] - starts[position]);
    TRY(block_pack(layout_block(all, rank), layout_block(&slots, slot), channel));
  }

done:
  return error;
}

int two_level_scatter(TreeShape* shape, Layout all, Block mine, int root, MPI_Comm comm) {
  int error = MPI_SUCCESS;
  int* starts = NULL;
  Scratch staging = {0};
  const Channel* channel;
  const Topology* topology;
  TRY(channel_of(comm, &channel));
  const MPI_Count share = block_bytes(block_or_in_place(mine, &all, root));
  if (share == 0 || share > INT_MAX / channel->size) return direct_scatter(all, mine, root, comm);
  TRY(topology_of(comm, &topology));

  const int bytes = (int)share;
  const int root_node = topology->places[root].node;
  const bool is_root = channel->rank == root;
  const bool is_leader = topology->node.rank == 0;
  if (is_root || is_leader) {
    starts = calloc((size_t)topology->nodes + 1, sizeof *starts);
    TRY(ALLOCATED(starts));
    count_node_starts(starts, root_node, topology, channel->size);
  }

  const Tree within = tree_on(&topology->node, shape, 0);
  const Tree across = is_leader ? tree_on(&topology->leaders, shape, root_node) : within;
  const int held = is_root ? channel->size : subtree_blocks(across.self, starts);
  TRY(scratch_for_recv(&staging, held * bytes, MPI_PACKED));

  if (is_root) {
    TRY(pack_by_node(&all, staging.block, starts, topology, channel));
    if (!is_leader) TRY(block_send(staging.block, topology->leader, channel));
  } else if (is_leader && topology->leaders.rank == root_node) {
    TRY(block_recv(staging.block, root, channel));
  }
  if (is_leader) TRY(tree_scatter(staging.block, bytes, starts, &across));
  TRY(tree_scatter(staging.block, bytes, NULL, &within));
  if (mine.data != MPI_IN_PLACE) TRY(block_unpack(staging.block, mine, channel));

done:
  smpi_free_tmp_buffer(staging.base);
  free(starts);
  return error;
}
