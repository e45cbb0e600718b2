// Replacements for the slowest of SimGrid's bookkeeping. None changes what an MPI call does.
#pragma once

#include <cstdint>
#include <vector>

#include "worker/simgrid/internals.hpp"

namespace collcheck::sim {

void speed_up_simgrid();

// Setting it is the last thing that a rank does.
inline bool has_rank_returned = false;
void forget_message_counts(MPI_Comm comm);

// SimGrid would map, protect and unmap a stack for every rank of every world; here they are kept.
void pool_stacks(int most_ranks);

[[nodiscard]] bool is_on_a_stack(const void* address);
const void* base_of_current_stack();

// What lies on the stacks that are not in use just now, for a tool that searches only the one that is.
[[nodiscard]] std::vector<std::uintptr_t> copy_suspended_stacks();

// False if it is no stack.
bool return_stack(void* stack);

}  // namespace collcheck::sim
