// In each step the ranks pair up and swap blocks, each of its own type. In place, the outgoing block is first copied
// to scratch.
//
// Cost: p steps, each as long as its largest block takes. Scratch: one block, in place.
#include "algorithms.h"
#include "common/direct.h"

int alltoallw_pairwise(const void* sendbuf, const int* sendcounts, const int* sdispls, const MPI_Datatype* sendtypes,
                       void* recvbuf, const int* recvcounts, const int* rdispls, const MPI_Datatype* recvtypes,
                       MPI_Comm comm) {
  const Layout out = {.data = sendbuf, .counts = sendcounts, .displs = sdispls, .types = sendtypes};
  const Layout in = {.data = recvbuf, .counts = recvcounts, .displs = rdispls, .types = recvtypes};
  return pairwise_alltoall(out, in, comm);
}
