#include "common/direct.h"

#include "common/scratch.h"
#include "common/transfer.h"
#include "common/try.h"

int direct_gather(Block mine, Layout all, int root, MPI_Comm comm) {
  int error = MPI_SUCCESS;
  const Channel* channel;
  TRY(channel_of(comm, &channel));
  if (channel->rank != root) return block_send(mine, root, channel);

  if (mine.data != MPI_IN_PLACE) TRY(block_copy(mine, layout_block(&all, root), channel));
  for (int rank = 0; rank < channel->size; rank++) {
    if (rank != root) TRY(block_recv(layout_block(&all, rank), rank, channel));
  }

done:
  return error;
}

int direct_scatter(Layout all, Block mine, int root, MPI_Comm comm) {
  int error = MPI_SUCCESS;
  const Channel* channel;
  TRY(channel_of(comm, &channel));
  if (channel->rank != root) return block_recv(mine, root, channel);

  for (int distance = 1; distance < channel->size; distance++) {
    const int rank = (root + distance) % channel->size;
    TRY(block_send(layout_block(&all, rank), rank, channel));
  }
  if (mine.data != MPI_IN_PLACE) TRY(block_copy(layout_block(&all, root), mine, channel));

done:
  return error;
}

int ring_allgather(Block mine, Layout all, MPI_Comm comm) {
  int error = MPI_SUCCESS;
  const Channel* channel;
  TRY(channel_of(comm, &channel));
  const int rank = channel->rank, size = channel->size;
  const int next = (rank + 1) % size, previous = (rank + size - 1) % size;

  Block out = layout_block(&all, rank);
  if (mine.data != MPI_IN_PLACE) TRY(block_copy(mine, out, channel));
  for (int step = 1; step < size; step++) {
    const Block in = layout_block(&all, (rank + size - step) % size);
    TRY(block_exchange(out, next, in, previous, channel));
    out = in;
  }

done:
  return error;
}

static int swap_through_scratch(Block block, int peer, const Channel* channel) {
  if (peer == channel->rank || block_bytes(block) == 0) return MPI_SUCCESS;
  int error = MPI_SUCCESS;
  Scratch outgoing = {0};
  TRY(scratch_for_send(&outgoing, block.count, block.type));
  TRY(block_copy(block, outgoing.block, channel));
  TRY(block_exchange(outgoing.block, peer, block, peer, channel));

done:
  smpi_free_tmp_buffer(outgoing.base);
  return error;
}

int pairwise_alltoall(Layout out, Layout in, MPI_Comm comm) {
  int error = MPI_SUCCESS;
  const Channel* channel;
  TRY(channel_of(comm, &channel));
  for (int step = 0; step < channel->size; step++) {
    // The two ranks of a pair add up to the step, so each picks the other.
    const int peer = (step - channel->rank + channel->size) % channel->size;
    if (out.data == MPI_IN_PLACE) {
      TRY(swap_through_scratch(layout_block(&in, peer), peer, channel));
    } else {
      TRY(block_exchange(layout_block(&out, peer), peer, layout_block(&in, peer), peer, channel));
    }
  }

done:
  return error;
}
