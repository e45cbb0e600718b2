// Each rank sends its partial result up at distances 1, 2, 4 and so on, and combines those from below.
//
// Cost: log p rounds of n bytes. Scratch: n.
#include "algorithms.h"
#include "common/prefix.h"

int scan_doubling(const void* sendbuf, void* recvbuf, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  return prefix_reduce(block_input(sendbuf, recvbuf, count, type), recvbuf, op, false, comm);
}
