#include "worker/process/tracked_heap.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <mutex>
#include <new>
#include <utility>

#include "common/basics/errors.hpp"
#include "common/basics/system_limits.hpp"
#include "common/basics/text.hpp"
#include "common/model/layout.hpp"
#include "common/protocol/overrun.hpp"
#include "common/protocol/scratch_limits.hpp"
#include "tracking.hpp"
#include "worker/loader/call_stack.hpp"
#include "worker/process/blame.hpp"
#include "worker/process/guarded_buffers.hpp"
#include "worker/process/injection.hpp"
#include "worker/process/last_words.hpp"
#include "worker/process/link.hpp"
#include "worker/process/memcheck.hpp"

extern "C" {
void* libc_memalign(std::size_t alignment, std::size_t size) __asm__("__libc_memalign");
void* libc_calloc(std::size_t count, std::size_t size) __asm__("__libc_calloc");
void* libc_realloc(void* pointer, std::size_t size) __asm__("__libc_realloc");
void libc_free(void* pointer) __asm__("__libc_free");
}

namespace collcheck::real {
namespace {

using alloc::Source;
using alloc::Violation;

constexpr std::size_t usual_alignment = alignof(std::max_align_t);

// Never destroyed, since a library may free a block at exit.
alloc::TrackingAllocator* heap = nullptr;

// The library's own threads may free what a checked call has allocated.
std::mutex heap_mutex;

// Otherwise a request past the cap is the library's mistake, and gets null.
bool may_need_much = false;
std::int64_t case_buffer_bytes = 0;

BlockJournal* kept_journal = nullptr;

thread_local bool is_tracking = false;
thread_local bool is_abandoned = false;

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

// `at` is the free that has brought it to light, if one has.
Symptom describe_violation(const Violation& violation, const alloc::Frames& at) {
  const alloc::Allocation* block = violation.block;
  if (block == nullptr) return own_symptom(Kind::invalid_free, "frees a wild pointer", "freed", stack_of(at));
  const std::string size = plural(static_cast<std::int64_t>(block->size), "byte");
  const auto about_block = [&](Kind kind, const std::string& what, const alloc::Frames& freed) {
    Symptom symptom = own_symptom(kind, what, "allocated", stack_of(block->allocated));
    if (freed.depth > 0) symptom.places.push_back({"freed", stack_of(freed)});
    return symptom;
  };
  switch (violation.type) {
    case Violation::Type::double_free:
      return about_block(Kind::double_free, fmt::format("frees a block of {} twice", size), at);
    case Violation::Type::invalid_free:
      return about_block(Kind::invalid_free,
                         fmt::format("frees a pointer to byte {} of a block of {}", violation.offset, size), at);
    case Violation::Type::mismatched_free:
      return about_block(Kind::mismatched_free,
                         fmt::format("mixes the tmp-buffer API and malloc on a block of {}", size), at);
    case Violation::Type::use_after_free:
      return about_block(Kind::use_after_free,
                         fmt::format("writes byte {} of a freed block of {}", violation.offset, size), block->freed);
    default:
      return about_block(Kind::overflow, fmt::format("writes byte {} of a scratch block of {}", violation.offset, size),
                         {});
  }
}

// Under the lock.
alloc::Allocation* take_block(std::size_t size, std::size_t alignment, Source source, const alloc::Frames& site) {
  alloc::Allocation* block = heap->allocate(size, alignment, source, 0, site);
  if (block != nullptr && memcheck != nullptr)
    memcheck->note_allocated({block->begin, size}, alloc::TrackingAllocator::least_clearance);
  return block;
}

void* allocate_block(std::size_t size, std::size_t alignment, Source source) {
  if (is_abandoned) return from_reserve(size);
  if (!is_tracking) return libc_memalign(alignment, size);
  const Tracking off(false);
  const std::lock_guard lock(heap_mutex);
  const std::vector<const void*>& stack = remembered_call_stack();
  const alloc::Frames site = checked_frames(stack);
  // The harness's own, made in a step between two MPI calls.
  if (site.depth == 0) return libc_memalign(alignment, size);
  const bool is_own = is_by_loaded_code(stack);
  if (is_to_fail(is_own)) {
    errno = ENOMEM;
    return nullptr;
  }
  const alloc::Allocation* block = take_block(size, alignment, source, site);
  if (block != nullptr && kept_journal != nullptr) kept_journal->note_allocated(*block, is_own);
  if (block != nullptr) return block->begin;
  if ((!may_need_much && fails_anywhere(size)) || size >= alloc::Heap::absurd_bytes) return nullptr;
  const std::vector<const alloc::Allocation*> live = heap->live_blocks();
  std::size_t bytes = 0;
  for (const alloc::Allocation* each : live) bytes += each->size;
  die_without_memory(is_endless_allocation(live.size(), bytes, case_buffer_bytes));
}

void release_block(void* pointer, Source source) {
  if (is_abandoned) return;
  if (!is_tracked(pointer) && !is_guarded_address(pointer)) return release_untracked(pointer);
  const Tracking off(false);
  const std::lock_guard lock(heap_mutex);
  const alloc::Frames site = checked_frames(remembered_call_stack());
  if (!is_tracked(pointer))
    return report_symptom(
        own_symptom(Kind::invalid_free, "frees one of the caller's buffers", "freed", stack_of(site)));
  const alloc::Allocation* block = heap->nearest(static_cast<const std::byte*>(pointer), 0);
  const bool was_live = block != nullptr && block->live;
  if (const auto violation = heap->release(pointer, source, site)) report_symptom(describe_violation(*violation, site));
  if (!was_live || block->live) return;
  if (memcheck != nullptr) memcheck->note_freed(pointer);
  if (kept_journal != nullptr) kept_journal->note_freed(*block);
}

void* allocate_object(std::size_t size) {
  void* block = allocate_block(size, usual_alignment, Source::malloc);
  if (block != nullptr) return block;
  if (address_limit() && !has_injected_failure()) die_without_memory(false);
  throw std::bad_alloc();
}

// Returns what it was.
bool set_tracking(bool on) {
  if (memcheck != nullptr && on != is_tracking) on ? memcheck->unmute() : memcheck->mute();
  return std::exchange(is_tracking, on);
}

std::size_t tracked_size(const void* pointer) {
  const std::lock_guard lock(heap_mutex);
  const alloc::Allocation* block = heap->nearest(static_cast<const std::byte*>(pointer), 0);
  return block == nullptr ? 0 : block->size;
}

}  // namespace

Tracking::Tracking(bool on) : before_(set_tracking(on)) {}
Tracking::~Tracking() { set_tracking(before_); }

void prepare_heap() {
  // A library that takes a pointer for an int, as MPICH 4.0 does, then goes wrong in every job and not by chance.
  constexpr std::uint32_t negative_as_int = std::uint32_t{1} << 31;
  constexpr std::size_t addresses_under_valgrind = std::size_t{16} << 30;
  heap = new alloc::TrackingAllocator(
      negative_as_int, scratch_cap(),
      std::min(address_share(4), memcheck != nullptr ? addresses_under_valgrind : SIZE_MAX));
  // Otherwise the pages of each large case's reference would go back to the system, and be faulted in again.
  constexpr int most_kept_bytes = 32 << 20;
  mallopt(M_MMAP_THRESHOLD, most_kept_bytes);
  mallopt(M_TRIM_THRESHOLD, most_kept_bytes);
  if (dlsym(RTLD_DEFAULT, "malloc") != reinterpret_cast<void*>(&malloc))
    throw HarnessError("the MPI library does not use the worker's malloc, so leaks would go unseen");
}

void prepare_heap_for(const Case& c) {
  heap->set_poison(static_cast<std::byte>(c.poison));
  heap->set_sparse_size(sparse_scratch_size(c));
  case_buffer_bytes = buffer_bytes(c.call, c.shape());
  may_need_much = c.target.family->is_loaded() || c.call.huge;
}

std::byte* allocate_tracked(std::size_t size) {
  const std::lock_guard lock(heap_mutex);
  return take_block(size, usual_alignment, Source::malloc, {})->begin;
}

void keep_journal(BlockJournal* journal) {
  const std::lock_guard lock(heap_mutex);
  kept_journal = journal;
}

void hold_freed_blocks(bool on) {
  malloc_usable_size(nullptr);  // its first call looks a symbol up, which may free
  is_holding = on;
}

void abandon_heap() { is_abandoned = true; }

void check_and_vacate_heap() {
  const std::lock_guard lock(heap_mutex);
  if (const auto violation = heap->find_damage()) report_symptom(describe_violation(*violation, {}));
  heap->vacate();
  while (held_count > 0) libc_free(held_blocks.at(--held_count));
}

void forget_freed_blocks() {
  const std::lock_guard lock(heap_mutex);
  heap->recycle();
}

bool is_heap_worn() {
  constexpr std::size_t most_blocks = 5000;
  constexpr std::size_t most_bytes = std::size_t{256} << 20;
  const std::lock_guard lock(heap_mutex);
  return heap->footprint() > most_bytes || heap->live_blocks().size() > most_blocks;
}

Census take_census() {
  const std::lock_guard lock(heap_mutex);
  Census census;
  for (const alloc::Allocation* block : heap->live_blocks()) {
    Holding& holding = census[Census::key_type(block->allocated.begin(), block->allocated.end())];
    ++holding.blocks;
    holding.bytes += static_cast<std::int64_t>(block->size);
  }
  return census;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved
extern "C" {

void* malloc(std::size_t size) noexcept { return allocate_block(size, usual_alignment, Source::malloc); }
void free(void* pointer) noexcept { release_block(pointer, Source::malloc); }
void* memalign(std::size_t alignment, std::size_t size) noexcept {
  return allocate_block(size, alignment, Source::malloc);
}
void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return allocate_block(size, alignment, Source::malloc);
}

int posix_memalign(void** result, std::size_t alignment, std::size_t size) noexcept {
  *result = allocate_block(size, alignment, Source::malloc);
  return *result == nullptr ? ENOMEM : 0;
}

void* calloc(std::size_t count, std::size_t size) noexcept {
  std::size_t bytes = 0;
  if ((!is_tracking && !is_abandoned) || __builtin_mul_overflow(count, size, &bytes)) return libc_calloc(count, size);
  void* block = allocate_block(bytes, usual_alignment, Source::malloc);
  if (!is_tracked(block)) return block == nullptr ? nullptr : std::memset(block, 0, bytes);
  const Tracking off(false);
  const std::lock_guard lock(heap_mutex);
  heap->clear(*heap->nearest(static_cast<const std::byte*>(block), 0));
  return block;
}

void* realloc(void* pointer, std::size_t size) noexcept {
  if (is_guarded_address(pointer)) {
    abandon_heap();
    die_of(own_symptom(Kind::invalid_free, "gives one of the caller's buffers to realloc"), "freed");
  }
  if (pointer != nullptr && !is_tracked(pointer)) return libc_realloc(pointer, size);
  void* moved = allocate_block(size, usual_alignment, Source::malloc);
  if (pointer == nullptr || moved == nullptr) return moved;
  std::memcpy(moved, pointer, std::min(size, tracked_size(pointer)));
  release_block(pointer, Source::malloc);
  return moved;
}

std::size_t malloc_usable_size(void* pointer) noexcept {
  static auto* const original = reinterpret_cast<std::size_t (*)(void*)>(dlsym(RTLD_NEXT, "malloc_usable_size"));
  return is_tracked(pointer) ? tracked_size(pointer) : original(pointer);
}

void* smpi_get_tmp_sendbuffer(std::size_t size) { return allocate_block(size, usual_alignment, Source::tmp_buffer); }
void* smpi_get_tmp_recvbuffer(std::size_t size) { return allocate_block(size, usual_alignment, Source::tmp_buffer); }
void smpi_free_tmp_buffer(void* buffer) { release_block(buffer, Source::tmp_buffer); }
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
