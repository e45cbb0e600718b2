// Trees over a channel's ranks.
//
// A rank's position is its distance below the top's rank, cyclically. A subtree is a run of positions that starts at
// its own top, and its span is the length of that run. So a subtree's blocks travel as one message, and a tree whose
// top is the last rank meets its operands in descending rank order.
#pragma once

#include <stdbool.h>

#include "common/channel.h"

// The span of a rank's next child, when its earlier children span `taken` positions and `left` remain.
typedef int TreeShape(bool at_top, int taken, int left);

TreeShape shape_flat;      // The top is everyone's parent.
TreeShape shape_pipeline;  // One line of ranks.
TreeShape shape_chains;    // Up to four lines below the top.
TreeShape shape_binary;
TreeShape shape_binomial_in;   // The smallest child first: it is ready first.
TreeShape shape_binomial_out;  // The largest child first: it has the most left to do.

typedef struct {
  int rank;
  int position;
  int span;  // 0 after the last child.
} Subtree;

// A tree, as one rank sees it.
typedef struct {
  const Channel* channel;
  TreeShape* shape;
  int top;
  int parent;  // MPI_PROC_NULL at the top.
  Subtree self;
} Tree;

Tree tree_on(const Channel* channel, TreeShape* shape, int top);
Subtree tree_first_child(const Tree* tree);
Subtree tree_next_child(const Tree* tree, Subtree child);

// Turns a rank into its position, and a position into its rank.
int tree_mirror(int top, int index, int size);
