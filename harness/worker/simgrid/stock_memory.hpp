// Leads the allocations, frees and copies of SimGrid's algorithms and bindings to the checks, and leaves the rest
// alone.
#pragma once

namespace collcheck::sim {

void hook_memory_of_simgrid();

}  // namespace collcheck::sim
