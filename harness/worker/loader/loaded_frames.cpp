#include "worker/loader/loaded_frames.hpp"

#include <map>
#include <unordered_map>

#include "worker/tools/memory_tool.hpp"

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

struct RegisteredCopy {
  const Module* module;
  std::string path;
};

std::map<const void*, RegisteredCopy> copies_by_base;
std::vector<const Module*> linked_libraries;

const RegisteredCopy* copy_at(const void* address) {
  const auto after = copies_by_base.upper_bound(address);
  const RegisteredCopy* below = after == copies_by_base.begin() ? nullptr : &std::prev(after)->second;
  return below != nullptr && below->module->contains(address) ? below : nullptr;
}

// AddressSanitizer wraps functions of the C library, and is a part of this program.
bool is_in_wrapper(const void* address) {
  static const Module* const program = wanted_tool() == "asan" ? new Module(&linked_libraries) : nullptr;
  const Module::Symbol* symbol =
      program != nullptr && program->contains(address) ? program->symbol_at(address) : nullptr;
  const auto own = {"collcheck_", "smpi_", "__sanitizer_cov", "_Z"};
  return symbol != nullptr &&
         std::ranges::none_of(own, [&](const char* prefix) { return symbol->name.starts_with(prefix); });
}

}  // namespace

[[gnu::noinline]] const std::vector<const void*>& remembered_call_stack(const void* stack_base, const void* caller) {
  constexpr std::size_t most_at_one_depth = 64;
  // Never destroyed, since a library may allocate at exit.
  static auto& known =
      *new std::unordered_map<const void*, std::unordered_map<std::uintptr_t, std::vector<KnownStack>>>;
  const auto base = reinterpret_cast<std::uintptr_t>(stack_base);
  std::vector<KnownStack>& stacks = known[caller][reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) - base];
  const auto found =
      std::find_if(stacks.rbegin(), stacks.rend(), [&](const auto& each) { return each.is_current(base); });
  if (found != stacks.rend()) return found->addresses;
  if (stacks.size() == most_at_one_depth) stacks.clear();
  KnownStack& stack = stacks.emplace_back(KnownStack{.base = base});
  _Unwind_Backtrace(&add_frame, &stack);
  // The first is this function's own.
  stack.addresses.erase(stack.addresses.begin());
  stack.slots.erase(stack.slots.begin());
  return stack.addresses;
}

void register_copy(const Module& copy, const std::string& path) { copies_by_base[copy.base()] = {&copy, path}; }
void register_linked_library(const Module& library) { linked_libraries.push_back(&library); }

bool is_in_loaded_code(const void* address) { return copy_at(address) != nullptr; }

std::optional<CodeAddress> address_in_loaded_code(const void* address) {
  const RegisteredCopy* copy = copy_at(address);
  if (copy == nullptr) return std::nullopt;
  return CodeAddress{copy->path,
                     static_cast<std::uint64_t>(static_cast<const std::byte*>(address) - copy->module->base())};
}

alloc::Frames loaded_caller(const void* return_address) {
  alloc::Frames frames;
  const RegisteredCopy* copy = nullptr;
  unwind_from(return_address, nullptr, [&](const void* address) {
    const auto has_it = [&](const Module* library) { return library->contains(address); };
    if (copy == nullptr || !copy->module->contains(address)) copy = copy_at(address);
    if (copy == nullptr) return std::ranges::any_of(linked_libraries, has_it) || is_in_wrapper(address);
    frames.push(address);
    return frames.depth < frames.addresses.size();
  });
  return frames;
}

alloc::Frames loaded_frames(std::span<const void* const> backtrace) {
  alloc::Frames frames;
  for (const void* address : backtrace) {
    if (is_in_loaded_code(address)) frames.push(address);
  }
  return frames;
}

}  // namespace collcheck
