// Communicators and groups of loaded code.
#pragma once

#include <vector>

#include "worker/simgrid/internals.hpp"

namespace collcheck::sim {

// As MPI_Comm_split, for the calls that build on it.
int split_communicator(MPI_Comm comm, int colour, int key, MPI_Comm* made);

// The group's members by their ranks in `comm`, which must have them all.
std::vector<int> ranks_in(MPI_Comm comm, MPI_Group group);

}  // namespace collcheck::sim
