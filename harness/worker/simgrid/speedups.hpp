// Replacements for the slowest of SimGrid's bookkeeping. None changes what an MPI call does.
#pragma once

#include "worker/simgrid/internals.hpp"

namespace collcheck::sim {

void speed_up_simgrid();

// The last thing that a rank does.
void note_return_of_rank();
void forget_message_counts(MPI_Comm comm);

}  // namespace collcheck::sim
