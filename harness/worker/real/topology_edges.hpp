// One rank's edges in a topology that the checked code has made.
#pragma once

#include <mpi.h>

#include <optional>
#include <vector>

#include "common/model/collective.hpp"

namespace collcheck::real {

// In the order in which messages between two ranks are matched. Nothing if the communicator has no topology.
std::optional<std::vector<Edge>> edges_of_topology(MPI_Comm comm, int rank, Side side, Holds sent);

}  // namespace collcheck::real
