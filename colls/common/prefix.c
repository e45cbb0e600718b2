#include "common/prefix.h"

#include "common/scratch.h"
#include "common/transfer.h"
#include "common/try.h"

// Sends to the rank `distance` above and receives from the one as far below, among the ranks from `first` on.
static int shift_up(Block out, Block in, int distance, int first, const Channel* channel) {
  const int rank = channel->rank;
  if (rank + distance >= channel->size) out.count = 0;
  if (rank - distance < first) in.count = 0;
  return block_exchange(out, rank + distance, in, rank - distance, channel);
}

int prefix_reduce(Block input, void* result, MPI_Op op, bool exclusive, MPI_Comm comm) {
  int error = MPI_SUCCESS;
  Scratch inbox = {0};
  const Channel* channel;
  const Block prefix = block_at(result, input.count, input.type);
  const int first = exclusive ? 1 : 0;
  TRY(channel_of(comm, &channel));
  TRY(scratch_for_recv(&inbox, input.count, input.type));

  if (exclusive) TRY(shift_up(input, inbox.block, 1, 0, channel));
  if (channel->rank < first) goto done;
  TRY(block_copy(exclusive ? inbox.block : input, prefix, channel));
  for (int distance = 1; distance < channel->size - first; distance *= 2) {
    TRY(shift_up(prefix, inbox.block, distance, first, channel));
    if (channel->rank - distance >= first) TRY(block_combine(inbox.block, prefix, op));
  }

done:
  smpi_free_tmp_buffer(inbox.base);
  return error;
}
