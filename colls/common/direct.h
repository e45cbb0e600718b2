// Collectives in which blocks travel as they are, from and to the caller's buffers. Each serves the even form and the
// ragged ones. Where MPI allows it, `mine` or `out` may have MPI_IN_PLACE as its data.
#pragma once

#include "common/block.h"

// Only the root reads `all`.
int direct_gather(Block mine, Layout all, int root, MPI_Comm comm);
int direct_scatter(Layout all, Block mine, int root, MPI_Comm comm);

int ring_allgather(Block mine, Layout all, MPI_Comm comm);
int pairwise_alltoall(Layout out, Layout in, MPI_Comm comm);
