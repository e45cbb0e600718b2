// The calling thread's return addresses.
#pragma once

#include <unwind.h>
#include <algorithm>
#include <utility>
#include <vector>

namespace collcheck {

constexpr std::size_t most_remembered_frames = 47;

// Innermost first, for one thread at a time and never in a signal handler. It reads stack that may be unset. A stack
// that it has seen before costs a comparison, where unwinding costs as much as a small message.
// Stacks of one size that run the same code share what is remembered, if each gives its lowest address.
const std::vector<const void*>& remembered_call_stack(const void* stack_base = nullptr);

// A tool would object to the look at unset stack.
inline bool may_remember_stacks = true;
// Set while a stack is being read, which may allocate.
inline thread_local bool is_unwinding = false;

// Calls `visit` on each return address from `first` outwards, until it returns false.
template <class Visitor>
void unwind_from(const void* first, const void* stack_base, Visitor visit) {
  if (std::exchange(is_unwinding, true)) return;
  bool reached = false;
  auto step = [&](const void* address) { return !(reached |= address == first) || visit(address); };
  const std::vector<const void*>* stack = may_remember_stacks ? &remembered_call_stack(stack_base) : nullptr;
  if (stack != nullptr && stack->size() < most_remembered_frames) {
    static_cast<void>(std::find_if_not(stack->begin(), stack->end(), step));
  } else {
    _Unwind_Backtrace(
        [](_Unwind_Context* context, void* function) {
          const auto* address = reinterpret_cast<const void*>(_Unwind_GetIP(context));
          return (*static_cast<decltype(step)*>(function))(address) ? _URC_NO_REASON : _URC_END_OF_STACK;
        },
        &step);
  }
  is_unwinding = false;
}

}  // namespace collcheck
