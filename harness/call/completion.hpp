#pragma once

#include <mpi.h>

#include <functional>
#include <span>

#include "model/case.hpp"

namespace collcheck {

// Makes one wait or test call of the given style. `done` is called with the index of each request that MPI says it has
// completed. Returns MPI's code.
int try_to_complete(Completion style, std::span<MPI_Request> requests, std::size_t first_open,
                    const std::function<void(std::size_t)>& done);

}  // namespace collcheck
