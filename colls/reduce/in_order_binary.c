// A segmented reduction on a binary tree whose top is the last rank, which keeps the rank order. The last rank then
// sends the result to the root, whose receive is already posted.
//
// Cost: 2 (log p + s) steps for s segments, then n bytes. Scratch: three segments, and n at the last rank and at a
// root that is in place.
#include "algorithms.h"
#include "common/scratch.h"
#include "common/transfer.h"
#include "common/tree_reduce.h"
#include "common/try.h"

int reduce_in_order_binary(const void* sendbuf, void* recvbuf, int count, MPI_Datatype type, MPI_Op op, int root,
                           MPI_Comm comm) {
  int error = MPI_SUCCESS;
  Scratch copy = {0}, result = {0};
  MPI_Request request = MPI_REQUEST_NULL;
  Block input = block_input(sendbuf, recvbuf, count, type);
  const Channel* channel;
  TRY(channel_of(comm, &channel));
  const int last = channel->size - 1;
  if (root == last) return tree_reduce(input, recvbuf, op, shape_binary, last, channel);

  if (sendbuf == MPI_IN_PLACE) {
    // The posted receive owns recvbuf.
    TRY(scratch_for_send(&copy, count, type));
    TRY(block_copy(input, copy.block, channel));
    input = copy.block;
  }
  if (channel->rank == root) TRY(block_irecv(block_at(recvbuf, count, type), last, channel, &request));
  if (channel->rank == last) TRY(scratch_for_send(&result, count, type));
  TRY(tree_reduce(input, result.block.data, op, shape_binary, last, channel));
  if (channel->rank == last) TRY(block_send(result.block, root, channel));
  if (channel->rank == root) TRY(MPI_Wait(&request, MPI_STATUS_IGNORE));

done:
  abandon_receive(&request);
  smpi_free_tmp_buffer(result.base);
  smpi_free_tmp_buffer(copy.base);
  return error;
}
