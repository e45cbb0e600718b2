// The communicators on which a case makes its calls.
#pragma once

#include <mpi.h>

#include "common/model/case.hpp"

namespace collcheck {

// One of the case's `comms`. It is null on a rank that is no member, and may be `world` itself.
MPI_Comm make_communicator(const Case& c, MPI_Comm world, bool is_last);

// The intercommunicator or the topology on `comm`, in which this process has that rank; `comm` if the case needs none.
MPI_Comm shaped_communicator(const Case& c, MPI_Comm comm, int rank);

}  // namespace collcheck
