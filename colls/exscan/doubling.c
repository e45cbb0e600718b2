// The operands move up a rank, and the ranks from 1 on run a doubling scan of them.
//
// Cost: log p + 1 rounds of n bytes. Scratch: n.
#include "algorithms.h"
#include "common/prefix.h"

int exscan_doubling(const void* sendbuf, void* recvbuf, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  return prefix_reduce(block_input(sendbuf, recvbuf, count, type), recvbuf, op, true, comm);
}
