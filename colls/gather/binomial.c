// Each rank of a binomial tree collects its subtree's blocks, packed, and sends them to its parent as one message.
//
// Cost: log p rounds, and (p - 1) n bytes at the root. Scratch: n for each rank of the subtree.
#include <limits.h>

#include "algorithms.h"
#include "common/direct.h"
#include "common/scratch.h"
#include "common/transfer.h"
#include "common/tree.h"
#include "common/try.h"

int gather_binomial(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount,
                    MPI_Datatype recvtype, int root, MPI_Comm comm) {
  int error = MPI_SUCCESS;
  Scratch collected = {0};
  const Channel* channel;
  TRY(channel_of(comm, &channel));
  const Layout all = layout_even(recvbuf, recvcount, recvtype);
  const Block mine = block_or_in_place(block_at(sendbuf, sendcount, sendtype), &all, root);
  const MPI_Count bytes = block_bytes(mine);
  if (bytes == 0 || bytes > INT_MAX / channel->size) return direct_gather(mine, all, root, comm);

  const Tree tree = tree_on(channel, shape_binomial_in, root);
  TRY(scratch_for_recv(&collected, tree.self.span * (int)bytes, MPI_PACKED));
  const Layout slots = layout_even(collected.block.data, (int)bytes, MPI_PACKED);
  TRY(block_pack(mine, layout_block(&slots, 0), channel));
  for (Subtree child = tree_first_child(&tree); child.span > 0; child = tree_next_child(&tree, child)) {
    const MPI_Aint first = (child.position - tree.self.position) * bytes;
    TRY(block_recv(block_slice(collected.block, first, child.span * (int)bytes), child.rank, channel));
  }

  if (channel->rank != root) {
    TRY(block_send(collected.block, tree.parent, channel));
    goto done;
  }
  for (int position = 0; position < channel->size; position++) {
    const int rank = tree_mirror(root, position, channel->size);
    TRY(block_unpack(layout_block(&slots, position), layout_block(&all, rank), channel));
  }

done:
  smpi_free_tmp_buffer(collected.base);
  return error;
}
