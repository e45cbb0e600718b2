// In each step, every rank passes the block that it got last to the next rank.
//
// Cost: p - 1 steps of n bytes. No scratch.
#include "algorithms.h"
#include "common/direct.h"

int allgather_ring(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount,
                   MPI_Datatype recvtype, MPI_Comm comm) {
  return ring_allgather(block_at(sendbuf, sendcount, sendtype), layout_even(recvbuf, recvcount, recvtype), comm);
}
