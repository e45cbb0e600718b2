// The handles that the checked code has made and not yet freed.
#pragma once

#include "worker/simgrid/state.hpp"

namespace collcheck::sim {

// Made by the running rank, at its current site. `kind` is a string literal.
void note_handle_made(const void* handle, const char* kind);

// False if the running rank has made no such handle.
bool note_handle_freed(const void* handle);

[[nodiscard]] bool holds_handle(const void* handle);

// For a handle that the running rank frees. Its object is kept for a while, and then given to `release`: otherwise the
// next object would get the same address, and the stale handle would work.
void retire_handle(void* handle, void (*release)(void*));
const Frames* where_retired(const void* handle);

// Empty unless the checked code has made it, and still holds it.
Frames where_made(const void* handle);
void release_retired_handles();

void report_leaked_handles();
[[nodiscard]] bool has_open_handles();

}  // namespace collcheck::sim
