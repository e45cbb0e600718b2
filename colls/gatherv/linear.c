// Every rank that has data sends it to the root.
//
// Cost: up to p - 1 messages at the root. No scratch.
#include "algorithms.h"
#include "common/direct.h"

int gatherv_linear(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, const int* recvcounts,
                   const int* displs, MPI_Datatype recvtype, int root, MPI_Comm comm) {
  const Layout all = layout_ragged(recvbuf, recvcounts, displs, recvtype);
  return direct_gather(block_at(sendbuf, sendcount, sendtype), all, root, comm);
}
