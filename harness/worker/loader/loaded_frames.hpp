// The calling thread's return addresses, and which of them are those of loaded code.
#pragma once

#include <unwind.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "allocation.hpp"
#include "common/model/observation.hpp"
#include "worker/loader/module.hpp"

namespace collcheck {

constexpr std::size_t most_remembered_frames = 47;

// Innermost first, for one thread at a time and never in a signal handler. It reads stack that may be unset. A stack
// that it has seen before costs a comparison, where unwinding costs as much as a small message.
// Stacks of one size that run the same code share what is remembered, if each gives its lowest address.
// A `caller` that is on the stack keeps those of one depth from crowding each other out.
const std::vector<const void*>& remembered_call_stack(const void* stack_base = nullptr, const void* caller = nullptr);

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
  const std::vector<const void*>* stack = may_remember_stacks ? &remembered_call_stack(stack_base, first) : nullptr;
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

// Addresses in `copy` are reported as addresses in the file at `path`.
void register_copy(const Module& copy, const std::string& path);
// The C and C++ libraries, and whatever else loaded code is linked with, apart from MPI.
void register_linked_library(const Module& library);

[[nodiscard]] bool is_in_loaded_code(const void* address);
std::optional<CodeAddress> address_in_loaded_code(const void* address);

// For a return address in a copy, or in a linked library that the copy has called: the frames that lie in that copy.
// There are none if the call comes from anywhere else.
alloc::Frames loaded_caller(const void* return_address);
// All that a whole backtrace has.
alloc::Frames loaded_frames(std::span<const void* const> backtrace);

}  // namespace collcheck
