// Moving and combining blocks. A block with no bytes makes no message, at either end.
//
// Every receive names its source, so one tag keeps consecutive calls apart. Every send blocks, so an error exit has
// only receives to cancel.
#pragma once

#include "common/block.h"
#include "common/channel.h"

enum { CHANNEL_TAG = 1 };

int block_send(Block block, int to, const Channel* channel);
int block_recv(Block block, int from, const Channel* channel);
int block_irecv(Block block, int from, const Channel* channel, MPI_Request* request);
int block_exchange(Block out, int to, Block in, int from, const Channel* channel);

// Ends a receive that may be pending, so that its buffer can be freed.
void abandon_receive(MPI_Request* request);

// Does nothing if the two are the same block.
int block_copy(Block from, Block to, const Channel* channel);

// right = left op right. The lower ranks' operand goes on the left.
int block_combine(Block left, Block right, MPI_Op op);

bool op_commutes(MPI_Op op);

// Packed data is taken to be block_bytes() long, as it is wherever all ranks share one data representation.
int block_pack(Block block, Block packed, const Channel* channel);
int block_unpack(Block packed, Block block, const Channel* channel);
