// Reducing up a tree, a segment at a time.
#pragma once

#include "common/block.h"
#include "common/tree.h"

// Only the top uses `result`, which may be its input. Rank order is kept if the top is the last rank.
int tree_reduce(Block input, void* result, MPI_Op op, TreeShape* shape, int top, const Channel* channel);

// MPI_Reduce on a tree whose top is the root. An op that does not commute goes to reduce_in_order_binary.
int reduce_by_shape(TreeShape* shape, const void* sendbuf, void* recvbuf, int count, MPI_Datatype type, MPI_Op op,
                    int root, MPI_Comm comm);
