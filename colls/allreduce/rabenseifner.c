// Recursive halving leaves each rank with one piece of the result, and an allgather retraces the steps. A count that
// does not divide into the pieces is padded with zeros, in scratch.
//
// Cost: 2 log p rounds and 2 n bytes in all, and 2 n more if p is no power of two. Scratch: n, or 2 n when padded.
#include <limits.h>
#include <string.h>

#include "algorithms.h"
#include "common/hypercube.h"
#include "common/scratch.h"
#include "common/transfer.h"
#include "common/try.h"

// A corner keeps the upper half of its range in the rounds whose bit is set in its number.
static int halve_and_regather(const Hypercube* cube, Block vector, Block inbox, MPI_Op op) {
  int error = MPI_SUCCESS;
  int first = 0, length = vector.count;
  for (int bit = 1; bit < cube->corners; bit *= 2) {
    length /= 2;
    const int given = cube->corner & bit ? first : first + length;
    if (cube->corner & bit) first += length;
    TRY(hypercube_merge(cube, bit, block_slice(vector, given, length), block_slice(vector, first, length), inbox, op));
  }
  for (int bit = cube->corners / 2; bit > 0; bit /= 2) {
    const int peer = hypercube_peer(cube, bit);
    const int lacking = cube->corner & bit ? first - length : first + length;
    const Block out = block_slice(vector, first, length);
    TRY(block_exchange(out, peer, block_slice(vector, lacking, length), peer, cube->channel));
    if (lacking < first) first = lacking;
    length *= 2;
  }

done:
  return error;
}

int allreduce_rabenseifner(const void* sendbuf, void* recvbuf, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  int error = MPI_SUCCESS;
  Scratch inbox = {0}, padded = {0};
  const Block result = block_at(recvbuf, count, type);
  const Channel* channel;
  TRY(channel_of(comm, &channel));
  const Hypercube cube = hypercube_on(channel);
  const int padding = (cube.corners - count % cube.corners) % cube.corners;
  // Padding could overlap the data of a type that interleaves.
  const bool can_pad = count <= INT_MAX - padding && !type_interleaves(type);
  if (count < cube.corners || (padding > 0 && !can_pad)) {
    return allreduce_recursive_doubling(sendbuf, recvbuf, count, type, op, comm);
  }

  Block vector = result;
  if (padding > 0) {
    TRY(scratch_for_send(&padded, count + padding, type));
    memset(padded.base, 0, scratch_bytes(count + padding, type));
    vector = padded.block;
  }
  const Block unpadded = block_slice(vector, 0, count);
  TRY(scratch_for_recv(&inbox, vector.count, type));
  TRY(block_copy(block_input(sendbuf, recvbuf, count, type), unpadded, channel));
  TRY(hypercube_enter(&cube, unpadded, block_slice(inbox.block, 0, count), op));
  if (cube.corner >= 0) TRY(halve_and_regather(&cube, vector, inbox.block, op));
  TRY(hypercube_leave(&cube, unpadded));
  TRY(block_copy(unpadded, result, channel));

done:
  smpi_free_tmp_buffer(inbox.base);
  smpi_free_tmp_buffer(padded.base);
  return error;
}
