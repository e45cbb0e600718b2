// Every rank sends its block to the root.
//
// Cost: p - 1 messages of n bytes at the root. No scratch.
#include "algorithms.h"
#include "common/direct.h"

int gather_linear(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount,
                  MPI_Datatype recvtype, int root, MPI_Comm comm) {
  return direct_gather(block_at(sendbuf, sendcount, sendtype), layout_even(recvbuf, recvcount, recvtype), root, comm);
}
