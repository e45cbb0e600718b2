#pragma once

#include "common/block.h"
#include "common/tree.h"

// Scatters among the node leaders, then within each node, both on trees of the given shape.
int two_level_scatter(TreeShape* shape, Layout all, Block mine, int root, MPI_Comm comm);
