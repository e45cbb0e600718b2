// Reductions among a power of two of the ranks, the corners of a hypercube.
//
// Each surplus rank hands its operand to the rank after it and sits out. Corners are numbered in rank order, so
// exchanges at growing distances keep the operands in order.
#pragma once

#include "common/block.h"
#include "common/channel.h"

typedef struct {
  const Channel* channel;
  int corners;
  int corner;  // This rank's, or -1 if it sits out.
} Hypercube;

Hypercube hypercube_on(const Channel* channel);

// The rank at the corner whose number differs from this rank's in `bit`.
int hypercube_peer(const Hypercube* cube, int bit);

// Folds the surplus ranks' operands in; `inbox` is as long as `data`. Leaving hands them the result.
int hypercube_enter(const Hypercube* cube, Block data, Block inbox, MPI_Op op);
int hypercube_leave(const Hypercube* cube, Block data);

// Sends `out` to the peer, and combines what the peer sends with `kept`, in rank order. Spoils `inbox`.
int hypercube_merge(const Hypercube* cube, int bit, Block out, Block kept, Block inbox, MPI_Op op);

// Replaces `data` with the reduction over all ranks, by recursive doubling.
int hypercube_allreduce(Block data, MPI_Op op, const Channel* channel);
