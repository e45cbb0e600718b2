// The ranks' stacks. SimGrid would map, protect and unmap one for every rank of every world; here they are kept.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace collcheck::sim {

void pool_stacks(int most_ranks);

[[nodiscard]] bool is_on_a_stack(const void* address);
const void* base_of_current_stack();

// What lies on the stacks that are not in use just now, for a tool that searches only the one that is.
[[nodiscard]] std::vector<std::uintptr_t> copy_suspended_stacks();

// False if it is no stack.
bool return_stack(void* stack);

}  // namespace collcheck::sim
