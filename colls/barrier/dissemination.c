// In round k, each rank signals the rank 2^k above it and hears from the rank 2^k below, cyclically.
//
// Cost: log p rounds of empty messages.
#include "algorithms.h"
#include "common/transfer.h"
#include "common/try.h"

int barrier_dissemination(MPI_Comm comm) {
  int error = MPI_SUCCESS;
  char out = 0, in = 0;
  const Channel* channel;
  TRY(channel_of(comm, &channel));
  for (int distance = 1; distance < channel->size; distance *= 2) {
    const int to = (channel->rank + distance) % channel->size;
    const int from = (channel->rank - distance + channel->size) % channel->size;
    TRY(MPI_Sendrecv(&out, 0, MPI_BYTE, to, CHANNEL_TAG, &in, 0, MPI_BYTE, from, CHANNEL_TAG, channel->comm,
                     MPI_STATUS_IGNORE));
  }

done:
  return error;
}
