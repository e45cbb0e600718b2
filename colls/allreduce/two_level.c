// Each node reduces to its leader, the leaders run recursive doubling, and each broadcasts to its node. A node need
// not hold consecutive ranks, so an op that does not commute goes to allreduce_recursive_doubling.
//
// Cost: log(nodes) rounds of n bytes on the network, 2 log(ranks a node) within nodes. Scratch: n at the leaders.
#include "algorithms.h"
#include "common/hypercube.h"
#include "common/topology.h"
#include "common/transfer.h"
#include "common/tree_reduce.h"
#include "common/tree_spread.h"
#include "common/try.h"

int allreduce_two_level(const void* sendbuf, void* recvbuf, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  if (!op_commutes(op)) return allreduce_recursive_doubling(sendbuf, recvbuf, count, type, op, comm);
  int error = MPI_SUCCESS;
  const Block result = block_at(recvbuf, count, type);
  const Topology* topology;
  TRY(topology_of(comm, &topology));
  TRY(tree_reduce(block_input(sendbuf, recvbuf, count, type), recvbuf, op, shape_binomial_in, 0, &topology->node));
  if (topology->node.rank == 0) TRY(hypercube_allreduce(result, op, &topology->leaders));
  TRY(tree_bcast(result, 0, &topology->node));

done:
  return error;
}
