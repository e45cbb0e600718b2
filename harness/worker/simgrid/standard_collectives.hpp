// Collectives that do just what the table says, in the plainest way. They stand in for SimGrid's own where a fault of
// those would be blamed on somebody else: under loaded code, and behind the binding when that is the target.
#pragma once

#include "worker/call/arguments.hpp"

namespace collcheck::sim {

void hook_standard_collectives();

// Blocks unless there is a `request` to fill in.
int standard_collective(const Collective& collective, const Arguments& arguments, MPI_Request* request);
int standard_barrier(MPI_Comm comm, MPI_Request* request = nullptr);

}  // namespace collcheck::sim
