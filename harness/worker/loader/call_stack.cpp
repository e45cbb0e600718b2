#include "worker/loader/call_stack.hpp"

#include <unwind.h>

#include <algorithm>
#include <cstdint>
#include <unordered_map>

namespace collcheck {
namespace {

// A return address fixes its function's frame, and with it the place of the next one. So a stack that starts at the
// same depth, and has the same addresses in the same slots, is the same.
struct KnownStack {
  std::vector<const void*> addresses;
  std::vector<std::uintptr_t> slots;
  std::uintptr_t base;

  [[nodiscard]] bool is_current(std::uintptr_t current_base) const {
    return std::equal(slots.begin(), slots.end(), addresses.begin(), [&](std::uintptr_t slot, const void* address) {
      return *reinterpret_cast<const void* const*>(slot - base + current_base) == address;
    });
  }
};

_Unwind_Reason_Code add_frame(_Unwind_Context* context, void* known) {
  KnownStack& stack = *static_cast<KnownStack*>(known);
  const auto* address = reinterpret_cast<const void*>(_Unwind_GetIP(context));
  if (address == nullptr || stack.addresses.size() > most_remembered_frames) return _URC_END_OF_STACK;
  stack.addresses.push_back(address);
  stack.slots.push_back(_Unwind_GetCFA(context) - sizeof address);
  return _URC_NO_REASON;
}

}  // namespace

[[gnu::noinline]] const std::vector<const void*>& remembered_call_stack(const void* stack_base) {
  constexpr std::size_t most_at_one_depth = 64;
  // Never destroyed, since a library may allocate at exit.
  static auto& by_depth = *new std::unordered_map<std::uintptr_t, std::vector<KnownStack>>;
  const auto base = reinterpret_cast<std::uintptr_t>(stack_base);
  std::vector<KnownStack>& stacks = by_depth[reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) - base];
  for (const KnownStack& stack : stacks) {
    if (stack.is_current(base)) return stack.addresses;
  }
  if (stacks.size() == most_at_one_depth) stacks.clear();
  KnownStack& stack = stacks.emplace_back(KnownStack{.base = base});
  _Unwind_Backtrace(&add_frame, &stack);
  // The first is this function's own.
  stack.addresses.erase(stack.addresses.begin());
  stack.slots.erase(stack.slots.begin());
  return stack.addresses;
}

}  // namespace collcheck
