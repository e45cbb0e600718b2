#pragma once

#include "common/block.h"

// Prefix reduction by doubling: after the round at distance d, a rank holds the reduction of its last 2d operands.
// If `exclusive`, the operands first move up a rank, and rank 0's result is left alone.
int prefix_reduce(Block input, void* result, MPI_Op op, bool exclusive, MPI_Comm comm);
