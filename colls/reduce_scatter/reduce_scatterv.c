// A binomial reduction to the last rank, which scatters the result. Types with gaps go pairwise.
//
// Cost: log p rounds of the whole vector, then p - 1 messages. Scratch: three segments, and the vector at that rank.
#include "algorithms.h"
#include "common/reduce_blocks.h"

int reduce_scatter_reduce_scatterv(const void* sendbuf, void* recvbuf, const int* recvcounts, MPI_Datatype type,
                                   MPI_Op op, MPI_Comm comm) {
  return reduce_scatter_by(reduce_blocks_centrally, sendbuf, recvbuf, recvcounts, type, op, comm);
}
