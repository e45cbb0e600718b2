#include "common/tree.h"

enum { CHAINS = 4 };

int shape_flat(bool at_top, int taken, int left) {
  (void)at_top, (void)taken, (void)left;
  return 1;
}

int shape_pipeline(bool at_top, int taken, int left) {
  (void)at_top, (void)taken;
  return left;
}

int shape_chains(bool at_top, int taken, int left) {
  const int length = (taken + left + CHAINS - 1) / CHAINS;
  return at_top && length < left ? length : left;
}

int shape_binary(bool at_top, int taken, int left) { return taken == 0 ? shape_binomial_out(at_top, 0, left) : left; }

int shape_binomial_in(bool at_top, int taken, int left) {
  (void)at_top;
  return taken < left ? taken + 1 : left;
}

int shape_binomial_out(bool at_top, int taken, int left) {
  (void)at_top, (void)taken;
  return (left + 1) / 2;
}

int tree_mirror(int top, int index, int size) { return (top - index + size) % size; }

static Subtree child_starting_at(const Tree* tree, int position) {
  const int taken = position - tree->self.position - 1;
  const int left = tree->self.span - 1 - taken;
  if (left == 0) return (Subtree){MPI_PROC_NULL, position, 0};
  const int rank = tree_mirror(tree->top, position, tree->channel->size);
  return (Subtree){rank, position, tree->shape(tree->self.position == 0, taken, left)};
}

Subtree tree_first_child(const Tree* tree) { return child_starting_at(tree, tree->self.position + 1); }

Subtree tree_next_child(const Tree* tree, Subtree child) {
  return child_starting_at(tree, child.position + child.span);
}

Tree tree_on(const Channel* channel, TreeShape* shape, int top) {
  const int position = tree_mirror(top, channel->rank, channel->size);
  Tree tree = {channel, shape, top, MPI_PROC_NULL, {tree_mirror(top, 0, channel->size), 0, channel->size}};
  while (tree.self.position != position) {
    Subtree child = tree_first_child(&tree);
    while (child.position + child.span <= position) child = tree_next_child(&tree, child);
    tree.parent = tree.self.rank;
    tree.self = child;
  }
  return tree;
}
