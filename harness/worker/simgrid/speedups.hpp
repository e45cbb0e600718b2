// Replacements for the slowest of SimGrid's bookkeeping. None changes what an MPI call does.
#pragma once

#include "worker/simgrid/state.hpp"

namespace collcheck::sim {

void speed_up_simgrid();

// SimGrid searches all of a rank's requests whenever it finishes one. If the ranks take turns at that, each search
// misses the cache, and an exchange among 259 ranks takes many seconds. So in a world that is larger than any drawn
// one, a rank keeps its turn when it waits for a message that has arrived.
inline bool is_world_large() { return world->ranks.size() > 72; }
int wait_for(MPI_Request* request, MPI_Status* status);
// In place of a switch of ranks. False if that is needed.
bool answer_at_once(simgrid::kernel::actor::ActorImpl* actor);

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
