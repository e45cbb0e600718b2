// The ranks' stacks. SimGrid would map, protect and unmap one for every rank of every world; here they are kept.
#pragma once

#include <cstddef>
#include <cstdint>

namespace collcheck::sim {

void pool_stacks(int most_ranks);

[[nodiscard]] bool is_on_a_stack(const void* address);

// For ranks that are threads. A large stack is most of their cost, and SimGrid's own algorithms need little.
void size_thread_stacks(bool is_for_stock_code);

// False if it is no stack.
bool return_stack(void* memory);

// Fills the stack below the caller, so that a variable that was never set changes with the poison too.
void poison_stack(std::uint8_t poison);

}  // namespace collcheck::sim
