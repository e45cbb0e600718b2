// The library's algorithms, components and parameters, as the MPI tool interface shows them.
#pragma once

#include "common/model/collective.hpp"
#include "common/protocol/protocol.hpp"
#include "worker/real/variables.hpp"

namespace collcheck::real {

// Null if the library has no such function.
void* library_function(Operation operation, bool large_count = false);

bool force_a_component(const std::vector<Control>& controls);

// In a process that never calls MPI_Init.
Greeting describe_library();

}  // namespace collcheck::real
