// Sending data down a tree.
#pragma once

#include "common/block.h"
#include "common/tree.h"

// A binomial broadcast.
int tree_bcast(Block block, int top, const Channel* channel);

// Fills `staged` with the packed blocks of this rank's subtree, in the order of their positions. The top starts with
// all of them. A block has `bytes` bytes, and starts[i] blocks come before position i; null means one a position.
int tree_scatter(Block staged, int bytes, const int* starts, const Tree* tree);

// The number of blocks in a subtree, with `starts` as above.
int subtree_blocks(Subtree subtree, const int* starts);
