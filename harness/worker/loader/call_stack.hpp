// The calling thread's return addresses.
#pragma once

#include <vector>

namespace collcheck {

constexpr std::size_t most_remembered_frames = 47;

// Innermost first, for one thread at a time and never in a signal handler. It reads stack that may be unset. A stack
// that it has seen before costs a comparison, where unwinding costs as much as a small message.
// Stacks of one size that run the same code share what is remembered, if each gives its lowest address.
const std::vector<const void*>& remembered_call_stack(const void* stack_base = nullptr);

}  // namespace collcheck
