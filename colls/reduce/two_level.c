// Binomial reductions within each node, then among the node leaders. If the root is no leader, its leader sends it the
// result. A node need not hold consecutive ranks, so an op that does not commute goes to reduce_in_order_binary.
//
// Cost: log(nodes) rounds of n bytes on the network, log(ranks a node) + 1 within nodes. Scratch: three segments, n at
// each leader, and a second n at the root's.
#include "algorithms.h"
#include "common/scratch.h"
#include "common/topology.h"
#include "common/transfer.h"
#include "common/tree_reduce.h"
#include "common/try.h"

static int reduce_as_leader(Block input, void* recvbuf, MPI_Op op, int root, const Topology* topology,
                            const Channel* channel) {
  int error = MPI_SUCCESS;
  Scratch node_sum = {0}, total = {0};
  if (topology->node.size > 1) {
    TRY(scratch_for_send(&node_sum, input.count, input.type));
    TRY(tree_reduce(input, node_sum.block.data, op, shape_binomial_in, 0, &topology->node));
    input = node_sum.block;
  }

  const int root_node = topology->places[root].node;
  const bool forwards = topology->leaders.rank == root_node && channel->rank != root;
  if (forwards) TRY(scratch_for_recv(&total, input.count, input.type));
  TRY(tree_reduce(input, forwards ? total.block.data : recvbuf, op, shape_binomial_in, root_node, &topology->leaders));
  if (forwards) TRY(block_send(total.block, root, channel));

done:
  smpi_free_tmp_buffer(total.base);
  smpi_free_tmp_buffer(node_sum.base);
  return error;
}

int reduce_two_level(const void* sendbuf, void* recvbuf, int count, MPI_Datatype type, MPI_Op op, int root,
                     MPI_Comm comm) {
  if (!op_commutes(op)) return reduce_in_order_binary(sendbuf, recvbuf, count, type, op, root, comm);
  int error = MPI_SUCCESS;
  const Block input = block_input(sendbuf, recvbuf, count, type);
  const Channel* channel;
  const Topology* topology;
  TRY(channel_of(comm, &channel));
  TRY(topology_of(comm, &topology));
  if (topology->nodes == 1) return tree_reduce(input, recvbuf, op, shape_binomial_in, root, channel);
  if (topology->node.rank == 0) return reduce_as_leader(input, recvbuf, op, root, topology, channel);

  TRY(tree_reduce(input, NULL, op, shape_binomial_in, 0, &topology->node));
  if (channel->rank == root) TRY(block_recv(block_at(recvbuf, count, type), topology->leader, channel));

done:
  return error;
}
