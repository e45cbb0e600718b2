#include "worker/process/blame.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <gnu/libc-version.h>

#include <unordered_map>

#include "worker/loader/hook_lock.hpp"
#include "worker/loader/loaded_frames.hpp"
#include "worker/process/thread_state.hpp"

namespace collcheck::real {
namespace {

std::optional<Module> harness;
std::optional<Module> c_library;

bool is_plumbing(const void* address) { return harness->contains(address) || c_library->contains(address); }

}  // namespace

void prepare_blame() {
  harness.emplace(&harness);
  c_library.emplace(gnu_get_libc_version());
  checked_frames();
}

alloc::Frames checked_frames() {
  std::array<void*, 48> addresses{};
  return checked_frames({addresses.data(), static_cast<std::size_t>(backtrace(addresses.data(), addresses.size()))});
}

alloc::Frames checked_frames(std::span<const void* const> stack) {
  alloc::Frames frames = loaded_frames(stack);
  if (frames.depth > 0) return frames;
  for (const void* address : stack) {
    if (is_plumbing(address)) continue;
    // The outermost one says which MPI function it was.
    frames.depth = std::min(frames.depth, frames.addresses.size() - 1);
    frames.push(address);
  }
  return frames;
}

bool is_of_rank(std::span<const void* const> stack) {
  // Those threads do call the harness's readv and malloc.
  const auto is_harness = [](const void* address) { return harness->contains(address); };
  const auto callee = std::ranges::find_if_not(stack, is_plumbing);
  return std::any_of(callee == stack.end() ? stack.begin() : callee, stack.end(), is_harness);
}

Stack stack_of(const alloc::Frames& frames) {
  // Naming an address's file is slow.
  static auto& known = *new std::unordered_map<const void*, CodeAddress>;
  const Tracking off(false);
  const HookLock lock(!is_heap_abandoned);
  Stack stack;
  for (const void* address : frames) {
    if (const auto found = known.find(address); found != known.end()) {
      stack.push_back(found->second);
    } else if (Dl_info info{}; dladdr(address, &info) != 0) {
      const auto offset =
          static_cast<std::uint64_t>(static_cast<const char*>(address) - static_cast<const char*>(info.dli_fbase));
      stack.push_back(known[address] = address_in_loaded_code(address).value_or(CodeAddress{info.dli_fname, offset}));
    }
  }
  return stack;
}

}  // namespace collcheck::real
