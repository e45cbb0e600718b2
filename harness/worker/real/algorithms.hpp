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

// `pattern` is a list of the shell's extended patterns, with | between them. Case does not count.
bool fits(std::string_view pattern, const std::string& name);

std::string name_in_variables(Operation operation);

// For each target for which the greeting has controls.
void add_parameters(const std::vector<std::string>& variables, Greeting& greeting);

}  // namespace collcheck::real
