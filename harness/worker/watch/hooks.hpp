// What is redirected in loaded code, and in the libraries that it is linked with.
#pragma once

#include "worker/check/checked_memory.hpp"
#include "worker/loader/module.hpp"
#include "worker/watch/library.hpp"

namespace collcheck::watch {

void hook_memory_of_copy(Module& copy);
// Its blocks are checked while it works for loaded code.
void hook_memory_of_linked_library(Module& linked);

// For code that may free what the checked code has allocated, as the C and C++ libraries do.
void hook_frees(Module& module);
[[nodiscard]] bool is_surely_not_heap(const void* pointer);
// False if the pointer is the real allocator's business.
bool release_for_library(const void* pointer, alloc::Source source, const void* return_address);

// Of loaded code, or of a library that it is linked with.
void hook_thread_starts(Module& module);

// Apart from OpenMP's, which stay in their pool for as long as the process lives.
[[nodiscard]] bool has_threads_left();

// Before any code is loaded. It is left out where there are too few addresses, and under a tool.
void map_shadow();

// For frames that are about to be left without a return.
void clear_stack_shadow();

void hook_system_calls(Module& copy);

// Once, before any module is hooked. The collective's caller completes its requests through the checks from now on.
void prepare_calls(const Repairs& repairs);
void hook_calls(Module& copy);

}  // namespace collcheck::watch
