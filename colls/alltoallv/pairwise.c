// In each step the ranks pair up and swap blocks. In place, the outgoing block is first copied to scratch.
//
// Cost: p steps, each as long as its largest block takes. Scratch: one block, in place.
#include "algorithms.h"
#include "common/direct.h"

int alltoallv_pairwise(const void* sendbuf, const int* sendcounts, const int* sdispls, MPI_Datatype sendtype,
                       void* recvbuf, const int* recvcounts, const int* rdispls, MPI_Datatype recvtype, MPI_Comm comm) {
  const Layout out = layout_ragged(sendbuf, sendcounts, sdispls, sendtype);
  return pairwise_alltoall(out, layout_ragged(recvbuf, recvcounts, rdispls, recvtype), comm);
}
