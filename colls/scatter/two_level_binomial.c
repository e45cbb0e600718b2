// Blocks go down a binomial tree of node leaders, then down one within each node. A root that is no leader first hands
// all blocks to its own.
//
// Cost: log(nodes) rounds on the network, log(ranks a node) within nodes. Scratch: n for each rank that a rank serves.
#include "algorithms.h"
#include "common/two_level_scatter.h"

int scatter_two_level_binomial(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount,
                               MPI_Datatype recvtype, int root, MPI_Comm comm) {
  const Layout all = layout_even(sendbuf, sendcount, sendtype);
  return two_level_scatter(shape_binomial_out, all, block_at(recvbuf, recvcount, recvtype), root, comm);
}
