// The root's leader sends each node leader the blocks of its node, and each leader sends its ranks theirs. A root that
// is no leader first hands all blocks to its own.
//
// Cost: nodes - 1 messages on the network. Scratch: p n at the root and its leader, a node's blocks at other leaders.
#include "algorithms.h"
#include "common/two_level_scatter.h"

int scatter_two_level_direct(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount,
                             MPI_Datatype recvtype, int root, MPI_Comm comm) {
  const Layout all = layout_even(sendbuf, sendcount, sendtype);
  return two_level_scatter(shape_flat, all, block_at(recvbuf, recvcount, recvtype), root, comm);
}
