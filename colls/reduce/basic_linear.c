// The root receives every operand itself, from the last rank down, which keeps the rank order.
//
// Cost: p - 1 messages of n bytes at the root. Scratch: n at the root, or 2 n in place.
#include "algorithms.h"
#include "common/scratch.h"
#include "common/transfer.h"
#include "common/try.h"

int reduce_basic_linear(const void* sendbuf, void* recvbuf, int count, MPI_Datatype type, MPI_Op op, int root,
                        MPI_Comm comm) {
  int error = MPI_SUCCESS;
  Scratch inbox = {0}, saved = {0};
  Block mine = block_input(sendbuf, recvbuf, count, type);
  const Channel* channel;
  TRY(channel_of(comm, &channel));
  if (channel->rank != root) return block_send(mine, root, channel);

  const Block sum = block_at(recvbuf, count, type);
  const int last = channel->size - 1;
  if (sendbuf == MPI_IN_PLACE && root != last) {
    // The last rank's operand is about to overwrite the root's.
    TRY(scratch_for_send(&saved, count, type));
    TRY(block_copy(mine, saved.block, channel));
    mine = saved.block;
  }
  TRY(scratch_for_recv(&inbox, count, type));
  TRY(root == last ? block_copy(mine, sum, channel) : block_recv(sum, last, channel));
  for (int rank = last - 1; rank >= 0; rank--) {
    if (rank != root) TRY(block_recv(inbox.block, rank, channel));
    TRY(block_combine(rank == root ? mine : inbox.block, sum, op));
  }

done:
  smpi_free_tmp_buffer(inbox.base);
  smpi_free_tmp_buffer(saved.base);
  return error;
}
