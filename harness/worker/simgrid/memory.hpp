// The checked memory of a process that holds all ranks, their arguments included.
#pragma once

#include "common/reference/rank_buffers.hpp"
#include "worker/simgrid/state.hpp"

namespace collcheck::sim {

// On the tracking allocator or, under a tool, on the real one with records.
CheckedMemory& make_memory();
inline CheckedMemory& memory = make_memory();

// The name of a block that SimGrid keeps for its algorithms, for as long as a communicator lives.
inline constexpr std::array<char, sizeof "node table"> node_table = {"node table"};

std::byte* allocate_argument(std::size_t size, BufferUse use, const char* name);
void release_argument(std::byte* argument);
void release_kept_arguments();

// Reports writes that no check saw, and forgets the freed blocks. No rank may be inside a call.
void recycle_memory();

// Leads the allocations, frees and copies of SimGrid's algorithms and bindings to the checks, and leaves the rest
// alone.
void hook_memory_of_simgrid();

}  // namespace collcheck::sim
