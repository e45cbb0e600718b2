// The root sends its block to every rank that gets data.
//
// Cost: up to p - 1 messages at the root. No scratch.
#include "algorithms.h"
#include "common/direct.h"

int scatterv_linear(const void* sendbuf, const int* sendcounts, const int* displs, MPI_Datatype sendtype, void* recvbuf,
                    int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm) {
  const Layout all = layout_ragged(sendbuf, sendcounts, displs, sendtype);
  return direct_scatter(all, block_at(recvbuf, recvcount, recvtype), root, comm);
}
