#include "common/reduce_blocks.h"

#include <limits.h>
#include <stdlib.h>

#include "common/direct.h"
#include "common/scratch.h"
#include "common/transfer.h"
#include "common/tree_reduce.h"
#include "common/try.h"

int reduce_blocks_pairwise(const Layout* input, MPI_Aint total, void* result, MPI_Op op, MPI_Comm comm) {
  if (total == 0) return MPI_SUCCESS;
  int error = MPI_SUCCESS;
  Scratch inbox = {0}, lower = {0}, upper = {0};
  const Channel* channel;
  TRY(channel_of(comm, &channel));
  const int rank = channel->rank, size = channel->size;
  const Block mine = layout_block(input, rank);
  TRY(scratch_for_recv(&inbox, mine.count, mine.type));
  TRY(scratch_for_send(&lower, mine.count, mine.type));
  TRY(scratch_for_recv(&upper, mine.count, mine.type));

  // Operands come from this rank down to 0, then from the last rank down. Summing the two runs apart keeps the order.
  TRY(block_copy(mine, lower.block, channel));
  for (int step = 1; step < size; step++) {
    const int to = (rank + step) % size, from = (rank + size - step) % size;
    const bool opens_upper = from == size - 1;
    TRY(block_exchange(layout_block(input, to), to, opens_upper ? upper.block : inbox.block, from, channel));
    if (!opens_upper) TRY(block_combine(inbox.block, from < rank ? lower.block : upper.block, op));
  }
  const bool has_upper = rank < size - 1;
  if (has_upper) TRY(block_combine(lower.block, upper.block, op));
  TRY(block_copy(has_upper ? upper.block : lower.block, block_at(result, mine.count, mine.type), channel));

done:
  smpi_free_tmp_buffer(upper.base);
  smpi_free_tmp_buffer(lower.base);
  smpi_free_tmp_buffer(inbox.base);
  return error;
}

int reduce_blocks_centrally(const Layout* input, MPI_Aint total, void* result, MPI_Op op, MPI_Comm comm) {
  // The whole vector is only known to be fit for sending. To receive it, its elements must not overlap.
  if (total > INT_MAX || !type_is_dense(input->type)) return reduce_blocks_pairwise(input, total, result, op, comm);
  int error = MPI_SUCCESS;
  Scratch whole = {0};
  const Channel* channel;
  TRY(channel_of(comm, &channel));
  const int last = channel->size - 1;
  if (channel->rank == last) TRY(scratch_for_send(&whole, (int)total, input->type));
  const Block operand = block_at(input->data, (int)total, input->type);
  TRY(tree_reduce(operand, whole.block.data, op, shape_binomial_in, last, channel));

  Layout reduced = *input;
  reduced.data = whole.block.data;
  TRY(direct_scatter(reduced, block_at(result, layout_block(input, channel->rank).count, input->type), last, comm));

done:
  smpi_free_tmp_buffer(whole.base);
  return error;
}

int reduce_scatter_by(ReduceBlocks* method, const void* sendbuf, void* recvbuf, const int* recvcounts,
                      MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  int error = MPI_SUCCESS;
  int size;
  MPI_Comm_size(comm, &size);
  MPI_Aint* displacements = malloc((size_t)size * sizeof *displacements);
  TRY(ALLOCATED(displacements));
  MPI_Aint total = 0;
  for (int rank = 0; rank < size; rank++) {
    displacements[rank] = total;
    total += recvcounts[rank];
  }
  const void* data = sendbuf == MPI_IN_PLACE ? recvbuf : sendbuf;
  const Layout input = {.data = data, .type = type, .counts = recvcounts, .starts = displacements};
  TRY(method(&input, total, recvbuf, op, comm));

done:
  free(displacements);
  return error;
}
