// Every rank that has the message passes it on, so their number doubles each round.
//
// Cost: log p rounds of n bytes. No scratch.
#include "algorithms.h"
#include "common/tree_spread.h"

int bcast_binomial(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  const Channel* channel;
  const int error = channel_of(comm, &channel);
  if (error != MPI_SUCCESS) return error;
  return tree_bcast(block_at(buffer, count, type), root, channel);
}
