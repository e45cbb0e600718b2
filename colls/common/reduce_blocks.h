// The parts that the reduce-scatter algorithms share.
#pragma once

#include "common/block.h"

// Reduces block i of every rank's `input` into rank i's `result`, which may be the start of its input. `total` is the
// number of elements in all blocks.
typedef int ReduceBlocks(const Layout* input, MPI_Aint total, void* result, MPI_Op op, MPI_Comm comm);

// Each rank sends every other rank its block.
ReduceBlocks reduce_blocks_pairwise;

// The last rank gets the whole reduction, and scatters it.
ReduceBlocks reduce_blocks_centrally;

// MPI_Reduce_scatter by the given method.
int reduce_scatter_by(ReduceBlocks* method, const void* sendbuf, void* recvbuf, const int* recvcounts,
                      MPI_Datatype type, MPI_Op op, MPI_Comm comm);
