// The root sends every rank its block.
//
// Cost: p - 1 messages of n bytes at the root. No scratch.
#include "algorithms.h"
#include "common/direct.h"

int scatter_linear(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount,
                   MPI_Datatype recvtype, int root, MPI_Comm comm) {
  return direct_scatter(layout_even(sendbuf, sendcount, sendtype), block_at(recvbuf, recvcount, recvtype), root, comm);
}
