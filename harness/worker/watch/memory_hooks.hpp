// Leads the allocations, frees, loads and stores of loaded code to the checks.
#pragma once

#include "worker/check/checked_memory.hpp"
#include "worker/loader/module.hpp"

namespace collcheck::watch {

void hook_memory_of_copy(Module& copy);
// Its blocks are checked while it works for loaded code.
void hook_memory_of_linked_library(Module& linked);

// For code that may free what the checked code has allocated, as the C and C++ libraries do.
void hook_frees(Module& module);
[[nodiscard]] bool is_surely_not_heap(const void* pointer);
// False if the pointer is the real allocator's business.
bool release_for_library(const void* pointer, alloc::Source source, const void* return_address);

}  // namespace collcheck::watch
