// Each rank posts all its receives, then sends to the ranks after it in turn, so no sender waits for a partner. A call
// in place has no room for the receives, and goes to alltoall_pairwise.
//
// Cost: p messages of n / p bytes from each rank, and p requests. No scratch.
#include <stdlib.h>

#include "algorithms.h"
#include "common/transfer.h"
#include "common/try.h"

int alltoall_linear(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount,
                    MPI_Datatype recvtype, MPI_Comm comm) {
  if (sendbuf == MPI_IN_PLACE)
    return alltoall_pairwise(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
  int error = MPI_SUCCESS;
  int posted = 0;
  MPI_Request* requests = NULL;
  const Layout out = layout_even(sendbuf, sendcount, sendtype);
  const Layout in = layout_even(recvbuf, recvcount, recvtype);
  const Channel* channel;
  TRY(channel_of(comm, &channel));
  requests = malloc((size_t)channel->size * sizeof *requests);
  TRY(ALLOCATED(requests));

  for (; posted < channel->size; posted++) {
    requests[posted] = MPI_REQUEST_NULL;
    TRY(block_irecv(layout_block(&in, posted), posted, channel, &requests[posted]));
  }
  for (int distance = 0; distance < channel->size; distance++) {
    const int to = (channel->rank + distance) % channel->size;
    TRY(block_send(layout_block(&out, to), to, channel));
  }
  for (int from = 0; from < posted; from++) TRY(MPI_Wait(&requests[from], MPI_STATUS_IGNORE));

done:
  while (posted > 0) abandon_receive(&requests[--posted]);
  free(requests);
  return error;
}
