// In each step, every rank passes the block that it got last to the next rank.
//
// Cost: p - 1 steps, each as long as the largest block takes. No scratch.
#include "algorithms.h"
#include "common/direct.h"

int allgatherv_ring(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, const int* recvcounts,
                    const int* displs, MPI_Datatype recvtype, MPI_Comm comm) {
  const Layout all = layout_ragged(recvbuf, recvcounts, displs, recvtype);
  return ring_allgather(block_at(sendbuf, sendcount, sendtype), all, comm);
}
