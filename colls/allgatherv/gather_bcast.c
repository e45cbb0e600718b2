// Rank 0 gathers the blocks and broadcasts them. Each rank describes its own displacements with an indexed type.
//
// Cost: p - 1 messages at rank 0, then log p rounds of all the data. No scratch.
#include "algorithms.h"
#include "common/direct.h"
#include "common/tree_spread.h"
#include "common/try.h"

int allgatherv_gather_bcast(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                            const int* recvcounts, const int* displs, MPI_Datatype recvtype, MPI_Comm comm) {
  int error = MPI_SUCCESS;
  MPI_Datatype whole = MPI_DATATYPE_NULL;
  const Channel* channel;
  const Layout all = layout_ragged(recvbuf, recvcounts, displs, recvtype);
  TRY(channel_of(comm, &channel));
  TRY(direct_gather(block_or_in_place(block_at(sendbuf, sendcount, sendtype), &all, channel->rank), all, 0, comm));
  if (layout_bytes(&all, channel->size) == 0) goto done;

  TRY(MPI_Type_indexed(channel->size, recvcounts, displs, recvtype, &whole));
  TRY(MPI_Type_commit(&whole));
  TRY(tree_bcast(block_at(recvbuf, 1, whole), 0, channel));

done:
  if (whole != MPI_DATATYPE_NULL) MPI_Type_free(&whole);
  return error;
}
