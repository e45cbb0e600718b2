#include "common/hypercube.h"

#include "common/scratch.h"
#include "common/transfer.h"
#include "common/try.h"

static int surplus_of(const Hypercube* cube) { return cube->channel->size - cube->corners; }

Hypercube hypercube_on(const Channel* channel) {
  Hypercube cube = {channel, 1, -1};
  while (cube.corners <= channel->size / 2) cube.corners *= 2;
  if (channel->rank >= 2 * surplus_of(&cube)) {
    cube.corner = channel->rank - surplus_of(&cube);
  } else if (channel->rank % 2 == 1) {
    cube.corner = channel->rank / 2;
  }
  return cube;
}

int hypercube_peer(const Hypercube* cube, int bit) {
  const int corner = cube->corner ^ bit;
  return corner < surplus_of(cube) ? 2 * corner + 1 : corner + surplus_of(cube);
}

int hypercube_enter(const Hypercube* cube, Block data, Block inbox, MPI_Op op) {
  const Channel* channel = cube->channel;
  if (cube->corner < 0) return block_send(data, channel->rank + 1, channel);
  if (cube->corner >= surplus_of(cube)) return MPI_SUCCESS;
  const int error = block_recv(inbox, channel->rank - 1, channel);
  return error != MPI_SUCCESS ? error : block_combine(inbox, data, op);
}

int hypercube_leave(const Hypercube* cube, Block data) {
  const Channel* channel = cube->channel;
  if (cube->corner < 0) return block_recv(data, channel->rank + 1, channel);
  return cube->corner < surplus_of(cube) ? block_send(data, channel->rank - 1, channel) : MPI_SUCCESS;
}

int hypercube_merge(const Hypercube* cube, int bit, Block out, Block kept, Block inbox, MPI_Op op) {
  int error = MPI_SUCCESS;
  const int peer = hypercube_peer(cube, bit);
  const Block theirs = block_slice(inbox, 0, kept.count);
  TRY(block_exchange(out, peer, theirs, peer, cube->channel));
  // Also for ops that commute: both ranks then do the same arithmetic, and get the same bits.
  if (peer < cube->channel->rank) return block_combine(theirs, kept, op);
  TRY(block_combine(kept, theirs, op));
  TRY(block_copy(theirs, kept, cube->channel));

done:
  return error;
}

int hypercube_allreduce(Block data, MPI_Op op, const Channel* channel) {
  int error = MPI_SUCCESS;
  Scratch inbox = {0};
  const Hypercube cube = hypercube_on(channel);
  TRY(scratch_for_recv(&inbox, data.count, data.type));
  TRY(hypercube_enter(&cube, data, inbox.block, op));
  for (int bit = 1; cube.corner >= 0 && bit < cube.corners; bit *= 2) {
    TRY(hypercube_merge(&cube, bit, data, data, inbox.block, op));
  }
  TRY(hypercube_leave(&cube, data));

done:
  smpi_free_tmp_buffer(inbox.base);
  return error;
}
