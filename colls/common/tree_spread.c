#include "common/tree_spread.h"

#include <stddef.h>

#include "common/transfer.h"
#include "common/try.h"

int tree_bcast(Block block, int top, const Channel* channel) {
  int error = MPI_SUCCESS;
  const Tree tree = tree_on(channel, shape_binomial_out, top);
  if (tree.parent != MPI_PROC_NULL) TRY(block_recv(block, tree.parent, channel));
  for (Subtree child = tree_first_child(&tree); child.span > 0; child = tree_next_child(&tree, child)) {
    TRY(block_send(block, child.rank, channel));
  }

done:
  return error;
}

static int blocks_before(int position, const int* starts) { return starts != NULL ? starts[position] : position; }

int subtree_blocks(Subtree subtree, const int* starts) {
  return blocks_before(subtree.position + subtree.span, starts) - blocks_before(subtree.position, starts);
}

static Block share_of(Subtree subtree, Block staged, int bytes, const int* starts, const Tree* tree) {
  const int first = blocks_before(subtree.position, starts) - blocks_before(tree->self.position, starts);
  return block_slice(staged, (MPI_Aint)first * bytes, subtree_blocks(subtree, starts) * bytes);
}

int tree_scatter(Block staged, int bytes, const int* starts, const Tree* tree) {
  int error = MPI_SUCCESS;
  if (tree->parent != MPI_PROC_NULL) {
    TRY(block_recv(share_of(tree->self, staged, bytes, starts, tree), tree->parent, tree->channel));
  }
  for (Subtree child = tree_first_child(tree); child.span > 0; child = tree_next_child(tree, child)) {
    TRY(block_send(share_of(child, staged, bytes, starts, tree), child.rank, tree->channel));
  }

done:
  return error;
}
