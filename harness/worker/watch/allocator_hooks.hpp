// What stands in for malloc, new, memcpy and their kin in a module whose calls are redirected. `Origin` says which of
// the module's calls are the checked code's:
//
//   static std::optional<void*> allocate(size, alignment, source, return_address);  // nothing for the real allocator
//   static bool release(pointer, source, return_address);                           // false for the real allocator
//   static bool check(from, size, writes, verb, return_address);                    // whether the access is the code's
#pragma once

#include <malloc.h>
#include <unistd.h>

#include <cstring>

#include "lazy_pages.hpp"
#include "tracking.hpp"
#include "worker/loader/hook_lock.hpp"
#include "worker/watch/library.hpp"

#define CALLER __builtin_return_address(0)

namespace collcheck::watch {

using alloc::Source;

template <class Function>
void redirect_all(Module& module, std::initializer_list<std::string_view> names, Function* hook) {
  for (const std::string_view name : names) module.redirect(name, reinterpret_cast<void*>(hook));
}

inline void* allocate_for_rank(std::size_t size, std::size_t alignment, Source source, const Frames& site,
                               const char* name = nullptr) {
  if (const alloc::Allocation* block = checked_memory().allocate(rank(), size, alignment, source, site, name))
    return block->begin;
  rank().thrown_at = site;
  errno = ENOMEM;
  return nullptr;
}

// Null for a pointer that is not the heap's.
inline const alloc::Allocation* block_at(const void* pointer) {
  alloc::Heap& heap = checked_memory().heap;
  return heap.owns(pointer) ? heap.nearest(static_cast<const std::byte*>(pointer), 0) : nullptr;
}

template <class Origin>
struct Allocators {
  static void* allocate(std::size_t size, std::size_t alignment, Source source, const void* caller, const auto& real) {
    if (running_rank() == nullptr) return real();
    const HookLock lock;
    const std::optional<void*> block = Origin::allocate(size, alignment, source, caller);
    return block ? *block : real();
  }
  static void* allocate(std::size_t size, Source source, const void* caller) {
    return allocate(size, 1, source, caller, [&] { return std::malloc(size); });
  }
  static void* allocate_aligned(std::size_t alignment, std::size_t size, const void* caller) {
    return allocate(size, alignment, Source::malloc, caller, [&] { return ::memalign(alignment, size); });
  }
  static bool release(const void* pointer, Source source, const void* caller) {
    const HookLock lock;
    return pointer == nullptr || Origin::release(pointer, source, caller);
  }

  static void* malloc(std::size_t size) { return allocate(size, Source::malloc, CALLER); }
  static void* aligned_alloc(std::size_t alignment, std::size_t size) {
    return allocate_aligned(alignment, size, CALLER);
  }
  static void* valloc(std::size_t size) {
    return allocate_aligned(static_cast<std::size_t>(getpagesize()), size, CALLER);
  }

  static void* calloc(std::size_t count, std::size_t size) {
    const HookLock lock;
    std::size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes)) return nullptr;
    void* block = allocate(bytes, 1, Source::malloc, CALLER, [&] { return std::calloc(count, size); });
    if (const alloc::Allocation* record = block_at(block)) {
      checked_memory().heap.clear(*record);
      checked_memory().note_fill(block, bytes, 0, record->allocated);
    }
    return block;
  }

  static int posix_memalign(void** result, std::size_t alignment, std::size_t size) {
    void* block = allocate_aligned(alignment, size, CALLER);
    if (block != nullptr) *result = block;
    return block == nullptr ? ENOMEM : 0;
  }

  static int alloc_mem(MPI_Aint size, MPI_Info /*info*/, void** result) {
    *result = allocate(static_cast<std::size_t>(size), Source::alloc_mem, CALLER);
    return *result == nullptr ? MPI_ERR_NO_MEM : MPI_SUCCESS;
  }

  static char* strdup(const char* text) {
    const std::size_t size = std::strlen(text) + 1;
    void* block = allocate(size, Source::malloc, CALLER);
    return static_cast<char*>(block == nullptr ? nullptr : std::memcpy(block, text, size));
  }

  // Always moves the block, so that a stale pointer to it shows.
  static void* realloc(void* old, std::size_t size) {
    const HookLock lock;
    if (old != nullptr && !checked_memory().has_record_of(old)) return std::realloc(old, size);
    void* block = old == nullptr || size > 0 ? allocate(size, Source::malloc, CALLER) : nullptr;
    if (block == nullptr && size > 0) return nullptr;
    if (const alloc::Allocation* record = block_at(old);
        block != nullptr && record != nullptr && record->begin == old) {
      const std::span<const std::byte> kept(record->begin, std::min(size, record->size));
      checked_memory().note_copy(old, block, kept.size(), CALLER);
      record->is_sparse ? alloc::copy_lazily(kept, static_cast<std::byte*>(block))
                        : void(std::memcpy(block, old, kept.size()));
    }
    release(old, Source::malloc, CALLER);
    return block;
  }

  static std::size_t usable_size(void* pointer) {
    const HookLock lock;
    return block_at(pointer) != nullptr ? block_at(pointer)->size : malloc_usable_size(pointer);
  }

  template <Source Kind>
  static int free(void* pointer) {
    if (release(pointer, Kind, CALLER)) return MPI_SUCCESS;
    Kind == Source::new_array    ? ::operator delete[](pointer)
    : Kind == Source::new_object ? ::operator delete(pointer)
                                 : std::free(pointer);
    return MPI_SUCCESS;
  }

  // `Options` are an alignment, std::nothrow, both or neither.
  template <Source Kind, class... Options>
  static void* new_block(std::size_t size, Options... options) {
    std::size_t alignment = 1;
    if constexpr ((std::is_same_v<Options, std::align_val_t> || ...))
      alignment = static_cast<std::size_t>(std::get<0>(std::tuple(options...)));
    void* block = allocate(size, alignment, Kind, CALLER, [&] {
      return Kind == Source::new_array ? ::operator new[](size, options...) : ::operator new(size, options...);
    });
    if (block == nullptr && !(std::is_same_v<Options, const std::nothrow_t&> || ...)) throw std::bad_alloc();
    return block;
  }

  template <Source Kind>
  static void redirect_operators(Module& module) {
    const std::string name = Kind == Source::new_array ? "_Znam" : "_Znwm";
    const std::string aligned = "St11align_val_t";
    const std::string nothrow = "RKSt9nothrow_t";
    redirect_all(module, {name}, &new_block<Kind>);
    redirect_all(module, {name + nothrow}, &new_block<Kind, const std::nothrow_t&>);
    redirect_all(module, {name + aligned}, &new_block<Kind, std::align_val_t>);
    redirect_all(module, {name + aligned + nothrow}, &new_block<Kind, std::align_val_t, const std::nothrow_t&>);
    for (const std::string& options :
         {std::string(), std::string("m"), aligned, "m" + aligned, nothrow, aligned + nothrow})
      redirect_all(module, {(Kind == Source::new_array ? "_ZdaPv" : "_ZdlPv") + options}, &free<Kind>);
  }

  static void redirect_frees(Module& module) {
    redirect_all(module, {"free"}, &free<Source::malloc>);
    redirect_all(module, {"realloc"}, &realloc);
  }

  static void redirect_usual(Module& module) {
    redirect_frees(module);
    redirect_all(module, {"malloc"}, &malloc);
    redirect_all(module, {"calloc"}, &calloc);
    redirect_operators<Source::new_object>(module);
    redirect_operators<Source::new_array>(module);
  }

  static void redirect(Module& module) {
    redirect_usual(module);
    redirect_all(module, {"aligned_alloc", "memalign"}, &aligned_alloc);
    redirect_all(module, {"valloc"}, &valloc);
    redirect_all(module, {"posix_memalign"}, &posix_memalign);
    redirect_all(module, {"strdup"}, &strdup);
    redirect_all(module, {"malloc_usable_size"}, &usable_size);
    redirect_all(module, {"MPI_Alloc_mem", "PMPI_Alloc_mem"}, &alloc_mem);
    redirect_all(module, {"MPI_Free_mem", "PMPI_Free_mem"}, &free<Source::alloc_mem>);
    // What smpicc's macros make of malloc and its kin.
    redirect_all(module, {"smpi_shared_malloc_intercept"}, &malloc);
    redirect_all(module, {"smpi_shared_calloc_intercept"}, &calloc);
    redirect_all(module, {"smpi_shared_realloc_intercept"}, &realloc);
    redirect_all(module, {"smpi_shared_free"}, &free<Source::malloc>);
  }
};

template <class Origin>
struct ByteFunctions {
  static void* move_bytes(void* to, const void* from, std::size_t size, const void* caller) {
    const HookLock lock;
    const bool is_checked = Origin::check(from, size, false, "copies out", caller);
    if (to != from) Origin::check(to, size, true, "copies in", caller);
    if (is_checked) checked_memory().note_copy(from, to, size, caller);
    return std::memmove(to, from, size);
  }

  static void* memmove(void* to, const void* from, std::size_t size) { return move_bytes(to, from, size, CALLER); }

  static void* memset(void* to, int value, std::size_t size) {
    constexpr std::size_t least_lazy_bytes = std::size_t{8} << 20;
    const HookLock lock;
    if (Origin::check(to, size, true, "sets", CALLER)) checked_memory().note_fill(to, size, value, Frames(CALLER));
    // The pages of a sparse block are filled when they are touched.
    const alloc::Allocation* block = size >= least_lazy_bytes ? block_at(to) : nullptr;
    if (block == nullptr || !block->is_sparse ||
        alloc::TrackingAllocator::check_access(block, static_cast<std::byte*>(to), size, -1))
      return std::memset(to, value, size);
    alloc::fill_lazily({static_cast<std::byte*>(to), size}, static_cast<std::byte>(value));
    return to;
  }

  static void redirect(Module& module) {
    redirect_all(module, {"memcpy", "memmove", "__memcpy_chk", "__memmove_chk", "collcheck_memmove"}, &memmove);
    redirect_all(module, {"memset", "__memset_chk", "collcheck_memset"}, &memset);
  }
};

}  // namespace collcheck::watch
