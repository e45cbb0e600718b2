// In step k, each rank sends the rank k above it that rank's block, and combines the one that it gets.
//
// Cost: p - 1 steps of one block. Scratch: three blocks.
#include "algorithms.h"
#include "common/reduce_blocks.h"

int reduce_scatter_block_pairwise(const void* sendbuf, void* recvbuf, int count, MPI_Datatype type, MPI_Op op,
                                  MPI_Comm comm) {
  int size;
  MPI_Comm_size(comm, &size);
  const Layout input = layout_even(sendbuf == MPI_IN_PLACE ? recvbuf : sendbuf, count, type);
  return reduce_blocks_pairwise(&input, (MPI_Aint)size * count, recvbuf, op, comm);
}
