// How a communicator's ranks lie on nodes. The first rank of each node is its leader.
#pragma once

#include "common/channel.h"

typedef struct {
  int node;   // The rank of the node's leader among the leaders.
  int local;  // The rank within the node.
} Place;

typedef struct {
  Channel node;     // The ranks of this node.
  Channel leaders;  // MPI_COMM_NULL on a rank that is no leader.
  int leader;       // This node's leader, as a rank of the whole communicator.
  int nodes;
  int widest;     // The most ranks on one node.
  Place* places;  // By rank of the whole communicator.
} Topology;

// Lives as long as the application's communicator.
int topology_of(MPI_Comm comm, const Topology** topology);
