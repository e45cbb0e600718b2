// One case, as a world of its own from MPI_Init to the end of its processes.
#pragma once

#include "common/model/case.hpp"
#include "common/protocol/protocol.hpp"

namespace collcheck::sim {

// Starts SimGrid, for worlds of up to that many ranks, and puts every hook in place.
void prepare_simulator(int most_ranks);

// Reports what it sees, and ends the process unless that is fit for another world.
void run_world(const Case& c, const RunOptions& options);

}  // namespace collcheck::sim
