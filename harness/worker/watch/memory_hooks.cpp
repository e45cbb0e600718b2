// Leads the allocations, frees, loads and stores of loaded code to the checks.
#include <dlfcn.h>

#include "worker/check/blocks.hpp"
#include "worker/check/red_zones.hpp"
#include "worker/loader/loaded_frames.hpp"
#include "worker/watch/allocator_hooks.hpp"
#include "worker/watch/hooks.hpp"

namespace collcheck::watch {
namespace {

void watch_loans(Rank& own, const void* address, std::size_t size, bool writes, const void* caller) {
  if (!own.loans.empty())
    own.loans.check_access(own, address, size, writes, [caller] { return loaded_caller(caller); });
}

struct FromLinkedLibrary {
  static std::optional<void*> allocate(std::size_t size, std::size_t alignment, Source source, const void* caller) {
    // This spares the unwinding for nearly all that MPI and the harness allocate.
    if (current_run()->is_stock || !(rank().is_in_own_code() || is_in_own_thread)) return std::nullopt;
    const Frames site = loaded_caller(caller);
    return site.depth == 0 ? std::nullopt
                           : std::optional(allocate_for_rank(size, alignment, source, site, library_block.data()));
  }

  static bool release(const void* pointer, Source source, const void* caller) {
    return release_for_library(pointer, source, caller);
  }
};

struct FromLoadedCode {
  static std::optional<void*> allocate(std::size_t size, std::size_t alignment, Source source, const void* caller) {
    return allocate_for_rank(size, alignment, source, loaded_caller(caller));
  }

  // It may rightly free what the C library allocated for it, but never a stack or static address.
  static bool release(const void* pointer, Source source, const void* caller) {
    if (running_rank() == nullptr) return release_for_library(pointer, source, caller);
    const bool is_ours = checked_memory().owns(pointer) || source == Source::tmp_buffer ||
                         source == Source::alloc_mem || is_surely_not_heap(pointer);
    if (is_ours) checked_memory().release(&rank(), pointer, source, loaded_caller(caller));
    return is_ours;
  }

  static bool check(const void* from, std::size_t size, bool writes, const char* verb, const void* caller) {
    Rank* own = running_rank();
    if (own == nullptr) return false;
    pass_access(from, writes);
    watch_loans(*own, from, size, writes, caller);
    checked_memory().check_range(from, size, {writes, verb, own, nullptr, caller});
    return true;
  }
};

void* on_memcpy(void* to, const void* from, std::size_t size) {
  const HookLock lock;
  if (overlaps_in_copy(to, from, size) && running_rank() != nullptr)
    report_overlapping_copy(rank(), size, Frames(CALLER));
  return ByteFunctions<FromLoadedCode>::move_bytes(to, from, size, CALLER);
}

int on_memcmp(const void* left, const void* right, std::size_t size) {
  const HookLock lock;
  for (const void* side : {left, right}) FromLoadedCode::check(side, size, false, "compares", CALLER);
  return std::memcmp(left, right, size);
}

void* get_tmp_buffer(bool is_for_sending, std::size_t size, const void* caller) {
  if (current_run() != nullptr && current_run()->c.scratch == ScratchMode::shared)
    return checked_memory().shared_buffer(is_for_sending, size);
  return Allocators<FromLoadedCode>::allocate(size, Source::tmp_buffer, caller);
}

// A null pointer is left to its signal, with or without a tool.
[[gnu::always_inline]] inline bool may_be_wrong(const CheckedMemory& memory, const void* address, std::size_t size) {
  if (memory.tool != nullptr) return reinterpret_cast<std::intptr_t>(address) >= 1 << 16;
  return memory.has_record_of(address) || (memory.shadow != nullptr && red_zone_in(memory.shadow, address, size) != 0);
}

[[gnu::noinline]] void judge_access(Rank& own, const void* address, std::size_t size, bool writes, const void* caller) {
  pass_access(address, writes);
  const HookLock lock;
  watch_loans(own, address, size, writes, caller);
  CheckedMemory& memory = checked_memory();
  if (may_be_wrong(memory, address, size))
    memory.check_range(address, size, {writes, writes ? "writes" : "reads", &own, nullptr, caller});
  if (current_run()->options.flow) memory.note_access(address, size, writes, caller);
}

// Unoptimised C++ mostly touches its own stack, which then costs a few comparisons.
[[gnu::always_inline]] inline void check_own_access(const void* address, std::size_t size, bool writes,
                                                    const void* caller) {
  Rank* own = running_rank();
  if (own != nullptr && (live_threads > 0 || !own->loans.empty() || current_run()->options.flow ||
                         !current_run()->shared_memory.empty() || may_be_wrong(checked_memory(), address, size)))
    judge_access(*own, address, size, writes, caller);
}

}  // namespace

// Exported for loaded code to link against.
extern "C" {

void* smpi_get_tmp_sendbuffer(std::size_t size) { return get_tmp_buffer(true, size, CALLER); }
void* smpi_get_tmp_recvbuffer(std::size_t size) { return get_tmp_buffer(false, size, CALLER); }
void smpi_free_tmp_buffer(const void* pointer) {
  Allocators<FromLoadedCode>::release(pointer, Source::tmp_buffer, CALLER);
}

// Code that collcheck compiles calls these before each load and store.
#define COLLCHECK_ACCESS_CALLBACKS(size)                                                                       \
  void collcheck_load##size##_noabort(const void* address) { check_own_access(address, size, false, CALLER); } \
  void collcheck_store##size##_noabort(const void* address) { check_own_access(address, size, true, CALLER); }
COLLCHECK_ACCESS_CALLBACKS(1)
COLLCHECK_ACCESS_CALLBACKS(2)
COLLCHECK_ACCESS_CALLBACKS(4)
COLLCHECK_ACCESS_CALLBACKS(8)
COLLCHECK_ACCESS_CALLBACKS(16)
#undef COLLCHECK_ACCESS_CALLBACKS

void collcheck_load_n(const void* address, std::size_t size) __asm__("collcheck_loadN_noabort");
void collcheck_load_n(const void* address, std::size_t size) { check_own_access(address, size, false, CALLER); }
void collcheck_store_n(const void* address, std::size_t size) __asm__("collcheck_storeN_noabort");
void collcheck_store_n(const void* address, std::size_t size) { check_own_access(address, size, true, CALLER); }

// With AddressSanitizer, the compiler's own copies come here too.
void* collcheck_memcpy(void* to, const void* from, std::size_t size) { return std::memmove(to, from, size); }
void* collcheck_memmove(void* to, const void* from, std::size_t size) { return std::memmove(to, from, size); }
void* collcheck_memset(void* to, int value, std::size_t size) { return std::memset(to, value, size); }

}  // extern "C"

bool is_surely_not_heap(const void* pointer) {
  Dl_info info{};
  const auto bits = reinterpret_cast<std::intptr_t>(pointer);
  return bits < (1 << 16) || bits % alignof(std::max_align_t) != 0 || library().is_on_a_stack(pointer) ||
         dladdr(pointer, &info) != 0;
}

bool release_for_library(const void* pointer, Source source, const void* return_address) {
  if (!checked_memory().owns(pointer)) return false;
  // By now a delete has become a free, so the two cannot be told apart.
  const alloc::Allocation* block = block_at(pointer);
  checked_memory().release(
      running_rank(), pointer, block != nullptr && block->source != Source::argument ? block->source : source,
      running_rank() == nullptr || current_run()->is_stock ? Frames() : loaded_caller(return_address));
  return true;
}

void hook_frees(Module& module) { Allocators<FromLinkedLibrary>::redirect_frees(module); }
void hook_memory_of_linked_library(Module& linked) { Allocators<FromLinkedLibrary>::redirect(linked); }

void hook_memory_of_copy(Module& copy) {
  Allocators<FromLoadedCode>::redirect(copy);
  ByteFunctions<FromLoadedCode>::redirect(copy);
  redirect_all(copy, {"memcpy", "__memcpy_chk", "collcheck_memcpy"}, &on_memcpy);
  redirect_all(copy, {"memcmp"}, &on_memcmp);
  // A prebuilt library brings the header's own definitions.
  redirect_all(copy, {"smpi_get_tmp_sendbuffer"}, &smpi_get_tmp_sendbuffer);
  redirect_all(copy, {"smpi_get_tmp_recvbuffer"}, &smpi_get_tmp_recvbuffer);
  redirect_all(copy, {"smpi_free_tmp_buffer"}, &smpi_free_tmp_buffer);
}

}  // namespace collcheck::watch
