#include "worker/process/tracked_heap.hpp"

#include <dlfcn.h>
#include <malloc.h>

#include <cstdlib>
#include <cstring>
#include <new>

#include "common/basics/errors.hpp"
#include "common/basics/system_limits.hpp"
#include "common/protocol/overrun.hpp"
#include "tracking.hpp"
#include "worker/loader/hook_lock.hpp"
#include "worker/loader/loaded_frames.hpp"
#include "worker/process/blame.hpp"
#include "worker/process/guarded_buffers.hpp"
#include "worker/process/last_words.hpp"
#include "worker/process/link.hpp"
#include "worker/process/thread_state.hpp"

extern "C" {
void* libc_memalign(std::size_t alignment, std::size_t size) __asm__("__libc_memalign");
void* libc_calloc(std::size_t count, std::size_t size) __asm__("__libc_calloc");
void* libc_realloc(void* pointer, std::size_t size) __asm__("__libc_realloc");
void libc_free(void* pointer) __asm__("__libc_free");
}

namespace collcheck::real {
namespace {

using alloc::Source;

constexpr std::size_t usual_alignment = alignof(std::max_align_t);

// Never destroyed, since a library may free a block at exit.
alloc::TrackingAllocator* heap = nullptr;

// Untracked blocks that are kept from reuse.
thread_local bool is_holding = false;
std::array<void*, std::size_t{1} << 14> held_blocks;
std::size_t held_count = 0;

void release_untracked(void* pointer) {
  constexpr std::size_t largest_held = std::size_t{16} << 10;
  const std::size_t size = is_holding && held_count < held_blocks.size() ? malloc_usable_size(pointer) : 0;
  if (size == 0 || size > largest_held) return libc_free(pointer);
  held_blocks.at(held_count++) = std::memset(pointer, static_cast<int>(alloc::TrackingAllocator::freed_byte), size);
}

void* from_reserve(std::size_t size) {
  alignas(usual_alignment) static std::array<std::byte, std::size_t{8} << 20> reserve;
  static std::atomic<std::size_t> used = 0;
  const std::size_t start = used.fetch_add((size / usual_alignment + 1) * usual_alignment);
  return start + size <= reserve.size() ? &reserve.at(start) : nullptr;
}

bool is_tracked(const void* pointer) { return heap != nullptr && heap->owns(pointer); }

class RankReporter final : public Reporter {
 public:
  void report(Symptom symptom) override { report_symptom(std::move(symptom)); }
  bool has_reported(Kind kind) override { return activity.has_reported(kind); }
  void stop() override { play_dead(); }
  void stop_without_memory(bool is_endless, const Frames& /*site*/) override { die_without_memory(is_endless); }
  Stack stack_of(const Frames& frames) override { return real::stack_of(frames); }
  Frames frames_from(const void* return_address) override { return loaded_caller(return_address); }
  bool judges_buffers() override { return !activity.has_injected; }
  bool may_read_unset_bytes() override { return memcheck == nullptr; }

  void note_injected(int attempts) override {
    activity.has_injected = true;
    tell(event::Injected{attempts});
  }
};

void tell_memcheck_of(const alloc::Allocation* block) {
  if (block == nullptr || memcheck == nullptr) return;
  block->live ? memcheck->note_allocated({block->begin, block->size}, alloc::TrackingAllocator::least_clearance)
              : memcheck->note_freed(block->begin);
}

class RankMemory final : public CheckedMemory {
 public:
  using CheckedMemory::CheckedMemory;

  alloc::Allocation* allocate(CheckedRank& by, std::size_t size, std::size_t alignment, Source source,
                              const Frames& site, const char* name) override {
    const Tracking off(false);
    alloc::Allocation* block = CheckedMemory::allocate(by, size, alignment, source, site, name);
    tell_memcheck_of(block);
    return block;
  }

  const alloc::Allocation* release(const CheckedRank* by, const void* pointer, Source source,
                                   const Frames& site) override {
    const Tracking off(false);
    const alloc::Allocation* block = CheckedMemory::release(by, pointer, source, site);
    tell_memcheck_of(block);
    return block;
  }

 private:
  [[nodiscard]] const alloc::Allocation* argument_near(const std::byte* address) const override {
    return guarded_buffer_near(address);
  }
};

bool is_library_tracked() { return Tracking::is_on && !activity.is_of_loaded_code; }

// Inlined, so that the return address is the library's.
[[gnu::always_inline]] inline void* allocate_block(std::size_t size, std::size_t alignment = usual_alignment) {
  if (is_heap_abandoned) return from_reserve(size);
  if (!is_library_tracked()) return libc_memalign(alignment, size);
  const Tracking off(false);
  // The library's own threads may free what a checked call has allocated.
  const HookLock lock(true);
  const Frames site = checked_frames(remembered_call_stack(nullptr, __builtin_return_address(0)));
  // The harness's own, made in a step between two MPI calls.
  if (site.depth == 0) return libc_memalign(alignment, size);
  // A block of MPI_Comm_free, say, is no scratch of a call.
  CheckedRank& own = *own_rank;
  const alloc::Allocation* block = memory->allocate(own, size, alignment, Source::malloc, site,
                                                    own.algorithm_depth == 0 ? library_block.data() : nullptr);
  if (block == nullptr) errno = ENOMEM;
  return block == nullptr ? nullptr : block->begin;
}

[[gnu::always_inline]] inline void release_block(void* pointer) {
  if (is_heap_abandoned) return;
  if (memory == nullptr || !memory->owns(pointer)) return release_untracked(pointer);
  const Tracking off(false);
  const HookLock lock(true);
  const alloc::Allocation* block =
      is_tracked(pointer) ? heap->nearest(static_cast<const std::byte*>(pointer), 0) : nullptr;
  memory->release(own_rank, pointer, block == nullptr ? Source::malloc : block->source,
                  checked_frames(remembered_call_stack(nullptr, __builtin_return_address(0))));
}

void* allocate_object(std::size_t size) {
  void* block = allocate_block(size);
  if (block != nullptr) return block;
  if (address_limit() && !activity.has_injected) die_without_memory(false);
  throw std::bad_alloc();
}

std::size_t tracked_size(const void* pointer) {
  const HookLock lock(true);
  const alloc::Allocation* block = heap->nearest(static_cast<const std::byte*>(pointer), 0);
  return block == nullptr ? 0 : block->size;
}

// For a self-check. `free` takes it.
std::byte* allocate_tracked(std::size_t size) {
  const HookLock lock(true);
  const alloc::Allocation* block = heap->allocate(size, usual_alignment, Source::malloc, 0, {});
  tell_memcheck_of(block);
  return block->begin;
}

bool is_reporting_errors = false;

// Valgrind's own memcpy and the like stand in for the C library's.
void drop_stand_ins(Backtrace& stack) {
  std::erase_if(stack, [](const void* address) {
    Dl_info info{};
    return dladdr(address, &info) == 0 || std::string_view(info.dli_fname).find("vgpreload") != std::string_view::npos;
  });
}

bool is_noise(const ToolError& error) {
  // An access to memory that is not there raises a signal, which tells more.
  if (!is_of_rank(error.where) || (error.is_wild && error.kind == Kind::overflow)) return true;
  if (error.kind != Kind::uninitialized) return false;
  // Libraries send the padding of their headers, and of the user's types. After a failure, buffers stay unfilled.
  return error.is_of_system_call || activity.has_injected;
}

Symptom symptom_of(const ToolError& error) {
  const auto place_of = [](const Backtrace& stack) { return stack_of(checked_frames(stack)); };
  Symptom symptom = describe_tool_error(error, Tool::valgrind, deed_of(error), place_of(error.where), place_of);
  symptom.rank = activity.rank;
  symptom.details.push_back("valgrind says: " + error.headline);
  return symptom;
}

// After a bad access the rank plays dead.
void report_memcheck_errors() {
  if (!memcheck->has_new_errors() || std::exchange(is_reporting_errors, true)) return;
  const Tracking off(false);
  for (ToolError& error : memcheck->take_errors()) {
    for (Backtrace* stack : {&error.where, &error.freed, &error.allocated}) drop_stand_ins(*stack);
    if (is_noise(error)) continue;
    has_memcheck_reported = true;
    report_symptom(symptom_of(error));
    if (has(error.kind, KindFact::ends_case)) play_dead();
  }
  is_reporting_errors = false;
}

}  // namespace

Reporter& reporter() {
  static RankReporter own;
  return own;
}

void prepare_heap() {
  // A library that takes a pointer for an int, as MPICH 4.0 does, then goes wrong in every job and not by chance.
  constexpr std::uint32_t negative_as_int = std::uint32_t{1} << 31;
  constexpr std::size_t addresses_under_valgrind = std::size_t{16} << 30;
  heap = new alloc::TrackingAllocator(
      negative_as_int, scratch_cap(),
      std::min(address_share(4), memcheck != nullptr ? addresses_under_valgrind : SIZE_MAX));
  memory = new RankMemory(*heap, reporter());
  memory->arguments_apart = prepare_guarded_buffers();
  // Otherwise the pages of each large case's reference would go back to the system, and be faulted in again.
  constexpr int most_kept_bytes = 32 << 20;
  mallopt(M_MMAP_THRESHOLD, most_kept_bytes);
  mallopt(M_TRIM_THRESHOLD, most_kept_bytes);
  if (dlsym(RTLD_DEFAULT, "malloc") != reinterpret_cast<void*>(&malloc))
    throw HarnessError("the MPI library does not use the worker's malloc, so leaks would go unseen");
}

void hold_freed_blocks(bool on) {
  malloc_usable_size(nullptr);  // its first call looks a symbol up, which may free
  is_holding = on;
}

void check_and_vacate_heap() {
  const HookLock lock(true);
  memory->report_damage(heap->find_damage());
  heap->vacate();
  while (held_count > 0) libc_free(held_blocks.at(--held_count));
}

void forget_freed_blocks() {
  const HookLock lock(true);
  heap->set_prompt_reuse(false);
  heap->recycle();
}

bool is_heap_worn() {
  constexpr std::size_t most_blocks = 5000;
  constexpr std::size_t most_bytes = std::size_t{256} << 20;
  const HookLock lock(true);
  return heap->footprint() > most_bytes || heap->live_blocks().size() > most_blocks;
}

Census take_census() {
  const HookLock lock(true);
  Census census;
  for (const alloc::Allocation* block : heap->live_blocks()) {
    Holding& holding = census[Census::key_type(block->allocated.begin(), block->allocated.end())];
    ++holding.blocks;
    holding.bytes += static_cast<std::int64_t>(block->size);
  }
  return census;
}

void attach_memcheck() {
  const char* log = std::getenv(tool_log_variable);
  if (log == nullptr) return;
  memcheck = find_valgrind().release();
  if (memcheck == nullptr)
    throw HarnessError("Valgrind was missing when collcheck was built; install it, and build again");
  memcheck->log_descriptor = std::stoi(log);
  memcheck->mute();
  may_remember_stacks = false;
  before_telling = &report_memcheck_errors;
}

void check_memcheck() {
  constexpr std::size_t size = 8;
  memcheck->take_errors();
  {
    const std::unique_ptr<std::byte, void (*)(void*)> block(allocate_tracked(size), &std::free);
    const Tracking on(true);
    [[maybe_unused]] const volatile std::byte past_end = block.get()[size];
  }
  const std::vector<ToolError> errors = memcheck->take_errors();
  const auto is_seen = [](const ToolError& error) { return error.kind == Kind::overflow && !is_noise(error); };
  if (std::ranges::none_of(errors, is_seen))
    throw HarnessError("valgrind misses the overflow of the self-check, so nothing can be vouched for");
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved
extern "C" {

void* malloc(std::size_t size) noexcept { return allocate_block(size); }
void free(void* pointer) noexcept { release_block(pointer); }
void* memalign(std::size_t alignment, std::size_t size) noexcept { return allocate_block(size, alignment); }
void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept { return allocate_block(size, alignment); }

int posix_memalign(void** result, std::size_t alignment, std::size_t size) noexcept {
  *result = allocate_block(size, alignment);
  return *result == nullptr ? ENOMEM : 0;
}

void* calloc(std::size_t count, std::size_t size) noexcept {
  std::size_t bytes = 0;
  if ((!is_library_tracked() && !is_heap_abandoned) || __builtin_mul_overflow(count, size, &bytes))
    return libc_calloc(count, size);
  void* block = allocate_block(bytes);
  if (!is_tracked(block)) return block == nullptr ? nullptr : std::memset(block, 0, bytes);
  const Tracking off(false);
  const HookLock lock(true);
  heap->clear(*heap->nearest(static_cast<const std::byte*>(block), 0));
  return block;
}

void* realloc(void* pointer, std::size_t size) noexcept {
  if (is_guarded_address(pointer)) {
    abandon_heap();
    die_of(own_symptom(Kind::invalid_free, "gives one of the caller's buffers to realloc"), Role::freed);
  }
  if (pointer != nullptr && !is_tracked(pointer)) return libc_realloc(pointer, size);
  void* moved = allocate_block(size);
  if (pointer == nullptr || moved == nullptr) return moved;
  std::memcpy(moved, pointer, std::min(size, tracked_size(pointer)));
  release_block(pointer);
  return moved;
}

std::size_t malloc_usable_size(void* pointer) noexcept {
  static auto* const original = reinterpret_cast<std::size_t (*)(void*)>(dlsym(RTLD_NEXT, "malloc_usable_size"));
  return is_tracked(pointer) ? tracked_size(pointer) : original(pointer);
}
}

}  // namespace collcheck::real

// Valgrind would replace the C++ library's, and their blocks would go untracked.
void* operator new(std::size_t size) { return collcheck::real::allocate_object(size); }
void* operator new[](std::size_t size) { return collcheck::real::allocate_object(size); }
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept { return std::malloc(size); }
void* operator new[](std::size_t size, const std::nothrow_t& /*tag*/) noexcept { return std::malloc(size); }
void operator delete(void* block) noexcept { std::free(block); }
void operator delete[](void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*size*/) noexcept { std::free(block); }
void operator delete[](void* block, std::size_t /*size*/) noexcept { std::free(block); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
