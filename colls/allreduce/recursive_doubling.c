// Ranks swap and combine whole vectors at distances 1, 2, 4 and so on.
//
// Cost: log p rounds of n bytes, and two more if p is no power of two. Scratch: n.
#include "algorithms.h"
#include "common/hypercube.h"
#include "common/transfer.h"

int allreduce_recursive_doubling(const void* sendbuf, void* recvbuf, int count, MPI_Datatype type, MPI_Op op,
                                 MPI_Comm comm) {
  const Block result = block_at(recvbuf, count, type);
  const Channel* channel;
  int error = channel_of(comm, &channel);
  if (error == MPI_SUCCESS) error = block_copy(block_input(sendbuf, recvbuf, count, type), result, channel);
  return error == MPI_SUCCESS ? hypercube_allreduce(result, op, channel) : error;
}
