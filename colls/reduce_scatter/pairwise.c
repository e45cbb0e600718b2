// In step k, each rank sends the rank k above it that rank's block, and combines the one that it gets.
//
// Cost: p - 1 steps, each as long as its largest block takes. Scratch: three of the rank's own block.
#include "algorithms.h"
#include "common/reduce_blocks.h"

int reduce_scatter_pairwise(const void* sendbuf, void* recvbuf, const int* recvcounts, MPI_Datatype type, MPI_Op op,
                            MPI_Comm comm) {
  return reduce_scatter_by(reduce_blocks_pairwise, sendbuf, recvbuf, recvcounts, type, op, comm);
}
