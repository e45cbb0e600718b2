// Watches the MPI calls of loaded code: their sites, the handles that they make, and the failures injected into them.
#pragma once

#include "worker/module.hpp"

namespace collcheck::sim {

void hook_mpi_of_loaded_code(Module& copy);

}  // namespace collcheck::sim
