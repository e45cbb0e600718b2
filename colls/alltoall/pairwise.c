// In each step the ranks pair up and swap blocks. In place, the outgoing block is first copied to scratch.
//
// Cost: p steps of n / p bytes. Scratch: one block, in place.
#include "algorithms.h"
#include "common/direct.h"

int alltoall_pairwise(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount,
                      MPI_Datatype recvtype, MPI_Comm comm) {
  return pairwise_alltoall(layout_even(sendbuf, sendcount, sendtype), layout_even(recvbuf, recvcount, recvtype), comm);
}
