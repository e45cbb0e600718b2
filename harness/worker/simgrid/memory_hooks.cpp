#include "worker/simgrid/memory_hooks.hpp"

#include <dlfcn.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <list>
#include <new>
#include <optional>

#include "lazy_pages.hpp"
#include "tracking.hpp"
#include "worker/simgrid/access_checks.hpp"
#include "worker/simgrid/callers.hpp"
#include "worker/simgrid/flow_recorder.hpp"
#include "worker/simgrid/hooks.hpp"
#include "worker/simgrid/loans.hpp"
#include "worker/simgrid/memory.hpp"
#include "worker/simgrid/shared_scratch.hpp"
#include "worker/simgrid/stacks.hpp"
#include "worker/simgrid/threads.hpp"

#define CALLER __builtin_return_address(0)

namespace collcheck::sim {
namespace {

// Whose calls a hook receives. All of loaded code is checked; of SimGrid only the algorithms and the bindings' copies.
// The C and C++ libraries, and others that loaded code is linked with, are checked while they work for that code.
enum class From { loaded, simgrid, runtime };

bool is_at_stock_level() {
  return running != nullptr && running->site == nullptr && world->is_stock &&
         (running->phase == Phase::target || (running->phase == Phase::binding && world->has_in_place_call));
}

template <From Origin>
std::optional<Caller> checked_caller(const void* return_address, Source source) {
  if constexpr (Origin == From::loaded) {
    if (running != nullptr) return Caller{Owner::algorithm, loaded_caller(return_address)};
  } else if (Origin == From::runtime) {
    // This spares the unwinding for nearly all that the simulator and the harness allocate.
    if (running == nullptr || running->phase != Phase::target || world->is_stock || running->site != nullptr)
      return std::nullopt;
    const Scoped no_recursion(running->phase, Phase::harness);
    if (const Frames frames = loaded_caller(return_address); frames.depth > 0) return Caller{Owner::algorithm, frames};
  } else if (is_at_stock_level()) {
    const Caller caller = stock_caller(return_address);
    // What init_smp makes with a plain new are communicators and groups, not tables.
    const bool is_table = caller.owner == Owner::node_tables && source != Source::new_object;
    // Sends and receives never get here, so a request's buffer is one that an algorithm has asked for.
    const bool is_algorithms = caller.owner == Owner::algorithm || caller.owner == Owner::request_buffers;
    if (is_algorithms || caller.owner == Owner::binding || is_table) return caller;
  }
  return std::nullopt;
}

template <From Origin, class Real>
void* allocate(std::size_t size, std::size_t alignment, Source source, const void* return_address, Real real) {
  const HookLock lock;
  const std::optional<Caller> caller = checked_caller<Origin>(return_address, source);
  if (!caller) return real();
  if (Origin == From::simgrid && source == Source::new_object && is_scratch_shared()) {
    if (void* grown = replay_buffer_growth(caller->frames, size)) return grown;
  }
  const Maker maker = Origin == From::runtime               ? Maker::linked_library
                      : caller->owner == Owner::node_tables ? Maker::node_tables
                                                            : Maker::checked_code;
  void* block = allocate_scratch(size, alignment, source, caller->frames, maker);
  if (block == nullptr) errno = ENOMEM;
  return block;
}

// Loaded code may rightly free what the C library allocated for it, but never a stack or static address.
bool is_surely_not_heap(const void* pointer) {
  Dl_info info{};
  const auto bits = reinterpret_cast<std::intptr_t>(pointer);
  return bits < (1 << 16) || bits % alignof(std::max_align_t) != 0 || is_on_a_stack(pointer) ||
         dladdr(pointer, &info) != 0;
}

// False if the pointer is the real allocator's business.
template <From Origin>
bool release(const void* pointer, Source source, const void* return_address) {
  if (pointer == nullptr) return false;
  const HookLock lock;
  if (world == nullptr) {
    // A library's cache may go at any time.
    const alloc::Allocation* block =
        heap.owns(pointer) ? heap.nearest(static_cast<const std::byte*>(pointer), 0) : nullptr;
    if (block != nullptr) heap.release(pointer, block->source, {});
    return block != nullptr;
  }
  if (shared_buffers.owns(pointer)) {
    free_shared(source, Origin == From::loaded ? loaded_caller(return_address) : stock_caller(return_address).frames);
    return true;
  }
  if constexpr (Origin == From::loaded) {
    if (!heap.owns(pointer) && source != Source::tmp_buffer && !is_surely_not_heap(pointer)) return false;
    free_scratch(pointer, source, loaded_caller(return_address));
  } else if (Origin == From::simgrid && (heap.owns(pointer) || (source == Source::new_array && is_at_stock_level() &&
                                                                is_surely_not_heap(pointer)))) {
    free_scratch(pointer, source, stock_caller(return_address).frames);
  } else if (heap.owns(pointer)) {
    // By now a delete has become a free, so the two cannot be told apart.
    const alloc::Allocation* block = heap.nearest(static_cast<const std::byte*>(pointer), 0);
    free_scratch(pointer, block != nullptr && block->source != Source::argument ? block->source : source,
                 world->is_stock ? Frames() : loaded_caller(return_address));
  } else {
    return false;
  }
  return true;
}

void copy_into(void* block, const alloc::Allocation& old, std::size_t size, const void* return_address) {
  if (flow::is_on) flow::copies(old.begin, block, size, return_address);
  if (old.is_sparse) return alloc::copy_lazily({old.begin, size}, static_cast<std::byte*>(block));
  std::memcpy(block, old.begin, size);
}

// Whether the range is long, and lies in a block whose pages are filled when they are touched.
bool is_sparse_range(const void* from, std::size_t size) {
  constexpr std::size_t least_bytes = std::size_t{8} << 20;
  if (size < least_bytes || !heap.owns(from)) return false;
  const auto* first = static_cast<const std::byte*>(from);
  const alloc::Allocation* block = heap.nearest(first, size);
  return !alloc::TrackingAllocator::check_access(block, first, size, -1) && block->is_sparse;
}

template <From Origin>
struct Allocators {
  static void* malloc(std::size_t size) {
    return allocate<Origin>(size, 1, Source::malloc, CALLER, [&] { return std::malloc(size); });
  }
  static void* calloc(std::size_t count, std::size_t size) {
    const HookLock lock;
    std::size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes)) return nullptr;
    void* block = allocate<Origin>(bytes, 1, Source::malloc, CALLER, [&] { return std::calloc(count, size); });
    if (!heap.owns(block)) return block;
    const alloc::Allocation& record = *heap.nearest(static_cast<const std::byte*>(block), 0);
    heap.clear(record);
    if (flow::is_on) flow::fills(Move::Type::set, block, bytes, 0, record.allocated);
    return block;
  }
  static void* aligned_alloc(std::size_t alignment, std::size_t size) {
    return allocate<Origin>(size, alignment, Source::malloc, CALLER, [&] { return ::memalign(alignment, size); });
  }
  static void* valloc(std::size_t size) {
    const auto page = static_cast<std::size_t>(getpagesize());
    return allocate<Origin>(size, page, Source::malloc, CALLER, [&] { return ::memalign(page, size); });
  }
  static int posix_memalign(void** result, std::size_t alignment, std::size_t size) {
    void* block =
        allocate<Origin>(size, alignment, Source::malloc, CALLER, [&] { return ::memalign(alignment, size); });
    if (block != nullptr) *result = block;
    return block == nullptr ? ENOMEM : 0;
  }
  static int alloc_mem(MPI_Aint size, MPI_Info /*info*/, void** result) {
    const auto bytes = static_cast<std::size_t>(size);
    *result = allocate<Origin>(bytes, 1, Source::malloc, CALLER, [&] { return std::malloc(bytes); });
    return *result == nullptr ? MPI_ERR_NO_MEM : MPI_SUCCESS;
  }
  static char* strdup(const char* text) {
    const std::size_t size = std::strlen(text) + 1;
    void* block = allocate<Origin>(size, 1, Source::malloc, CALLER, [&] { return std::malloc(size); });
    return static_cast<char*>(block == nullptr ? nullptr : std::memcpy(block, text, size));
  }
  // Always moves the block, so that a stale pointer to it shows.
  static void* realloc(void* old, std::size_t size) {
    const HookLock lock;
    if (old != nullptr && !heap.owns(old)) return std::realloc(old, size);
    void* block = nullptr;
    if (old == nullptr || size > 0) {
      block = allocate<Origin>(size, 1, Source::malloc, CALLER, [&] { return std::malloc(size); });
      if (block == nullptr || old == nullptr) return block;
      const alloc::Allocation* record = heap.nearest(static_cast<const std::byte*>(old), 0);
      if (record != nullptr && record->begin == old) copy_into(block, *record, std::min(size, record->size), CALLER);
    }
    release<Origin>(old, Source::malloc, CALLER);
    return block;
  }
  static std::size_t usable_size(void* pointer) {
    const HookLock lock;
    return heap.owns(pointer) ? heap.nearest(static_cast<const std::byte*>(pointer), 0)->size
                              : malloc_usable_size(pointer);
  }
  static int free(void* pointer) {
    if (!release<Origin>(pointer, Source::malloc, CALLER) && !return_stack(pointer)) std::free(pointer);
    return MPI_SUCCESS;  // for MPI_Free_mem
  }

  // `Options` are an alignment, std::nothrow, both or neither.
  template <Source Kind, class... Options>
  static void* new_block(std::size_t size, Options... options) {
    std::size_t alignment = 1;
    (
        [&] {
          if constexpr (std::is_same_v<Options, std::align_val_t>) alignment = static_cast<std::size_t>(options);
        }(),
        ...);
    void* block = allocate<Origin>(size, alignment, Kind, CALLER, [&] {
      return Kind == Source::new_array ? ::operator new[](size, options...) : ::operator new(size, options...);
    });
    if (block == nullptr && !(std::is_same_v<Options, const std::nothrow_t&> || ...)) {
      running->thrown_at = checked_caller<Origin>(CALLER, Kind)->frames;
      throw std::bad_alloc();
    }
    return block;
  }
  template <Source Kind>
  static void delete_block(void* pointer) {
    if (release<Origin>(pointer, Kind, CALLER)) return;
    // The C++ library's operator would only come back here.
    if (Origin == From::simgrid && !memory_tool) return std::free(pointer);
    Kind == Source::new_array ? ::operator delete[](pointer) : ::operator delete(pointer);
  }

  template <Source Kind>
  static void redirect_operators(Module& module) {
    const std::string allocate = Kind == Source::new_array ? "_Znam" : "_Znwm";
    const std::string aligned = "St11align_val_t";
    const std::string nothrow = "RKSt9nothrow_t";
    module.redirect(allocate, code_address(&new_block<Kind>));
    module.redirect(allocate + nothrow, code_address(&new_block<Kind, const std::nothrow_t&>));
    module.redirect(allocate + aligned, code_address(&new_block<Kind, std::align_val_t>));
    module.redirect(allocate + aligned + nothrow,
                    code_address(&new_block<Kind, std::align_val_t, const std::nothrow_t&>));
    for (const std::string& options :
         {std::string(), std::string("m"), aligned, "m" + aligned, nothrow, aligned + nothrow}) {
      module.redirect((Kind == Source::new_array ? "_ZdaPv" : "_ZdlPv") + options, code_address(&delete_block<Kind>));
    }
  }

  static void redirect_frees(Module& module) {
    module.redirect("free", code_address(&free));
    module.redirect("realloc", code_address(&realloc));
  }

  static void redirect(Module& module) {
    redirect_frees(module);
    module.redirect("malloc", code_address(&malloc));
    module.redirect("calloc", code_address(&calloc));
    redirect_operators<Source::new_object>(module);
    redirect_operators<Source::new_array>(module);
    if (Origin == From::simgrid) return;
    module.redirect("aligned_alloc", code_address(&aligned_alloc));
    module.redirect("memalign", code_address(&aligned_alloc));
    module.redirect("valloc", code_address(&valloc));
    module.redirect("posix_memalign", code_address(&posix_memalign));
    module.redirect("strdup", code_address(&strdup));
    module.redirect("malloc_usable_size", code_address(&usable_size));
    for (const char* name : {"MPI_Alloc_mem", "PMPI_Alloc_mem"}) module.redirect(name, code_address(&alloc_mem));
    for (const char* name : {"MPI_Free_mem", "PMPI_Free_mem"}) module.redirect(name, code_address(&free));
    // What smpicc's macros make of malloc and its kin.
    module.redirect("smpi_shared_malloc_intercept", code_address(&malloc));
    module.redirect("smpi_shared_calloc_intercept", code_address(&calloc));
    module.redirect("smpi_shared_realloc_intercept", code_address(&realloc));
    module.redirect("smpi_shared_free", code_address(&free));
  }
};

template <From Origin>
struct ByteFunctions {
  static void check(const void* from, std::size_t size, bool writes, const char* verb, const void* return_address) {
    if (Origin == From::loaded) watch_loans(from, size, writes, return_address);
    if (Origin == From::loaded ? running != nullptr : (memory_tool || heap.owns(from)) && is_at_stock_level()) {
      check_range(from, size, {writes, verb, running, nullptr, return_address});
    }
  }
  static bool is_traced() { return flow::is_on && (Origin == From::loaded || is_at_stock_level()); }
  static void* memmove(void* to, const void* from, std::size_t size) {
    const HookLock lock;
    ++fired.byte_copies;
    check(from, size, false, "copies out", CALLER);
    if (to != from) check(to, size, true, "copies in", CALLER);
    if (is_traced()) flow::copies(from, to, size, CALLER);
    return std::memmove(to, from, size);
  }
  static void* memset(void* to, int value, std::size_t size) {
    const HookLock lock;
    check(to, size, true, "sets", CALLER);
    if (is_traced()) flow::fills(Move::Type::set, to, size, value, Frames(CALLER));
    if (!is_sparse_range(to, size)) return std::memset(to, value, size);
    alloc::fill_lazily({static_cast<std::byte*>(to), size}, static_cast<std::byte>(value));
    return to;
  }
  static int memcmp(const void* left, const void* right, std::size_t size) {
    const HookLock lock;
    check(left, size, false, "compares", CALLER);
    check(right, size, false, "compares", CALLER);
    return std::memcmp(left, right, size);
  }

  static void redirect(Module& module) {
    for (const char* name :
         {"memcpy", "memmove", "__memcpy_chk", "__memmove_chk", "collcheck_memcpy", "collcheck_memmove"})
      module.redirect(name, code_address(&memmove));
    for (const char* name : {"memset", "__memset_chk", "collcheck_memset"})
      module.redirect(name, code_address(&memset));
    if (Origin == From::loaded) module.redirect("memcmp", code_address(&memcmp));
  }
};

using SharedSide = alloc::SharedAllocator::Side;

void* get_tmp_buffer(SharedSide side, std::size_t size, const void* return_address) {
  if (is_scratch_shared()) return shared_buffer(side, size);
  return allocate<From::loaded>(size, 1, Source::tmp_buffer, return_address, [&] { return std::malloc(size); });
}

void check_own_access(const void* address, std::size_t size, bool writes, const void* return_address) {
  const HookLock lock;
  watch_loans(address, size, writes, return_address);
  // A null pointer is left to its signal, with or without a tool.
  const auto is_for_tool = [&] { return running != nullptr && reinterpret_cast<std::intptr_t>(address) >= 1 << 16; };
  if (memory_tool ? is_for_tool() : heap.owns(address))
    check_range(address, size, {writes, writes ? "writes" : "reads", running, nullptr, return_address});
  if (flow::is_on) flow::accesses(address, size, writes, return_address);
}

// Those that the copy needs, and those that they need.
std::list<Module>* hook_linked_libraries(const Module& copy) {
  auto* libraries = new std::list<Module>;
  std::vector<std::string_view> names = copy.needed_libraries();
  // A shared object need not name what it uses.
  names.insert(names.end(), {"libc.so.6", "libstdc++.so.6"});
  for (std::size_t next = 0; next < names.size(); ++next) {
    const std::string name(names[next]);
    void* handle = dlopen(name.c_str(), RTLD_NOW | RTLD_NOLOAD);
    link_map* map = nullptr;
    if (handle == nullptr || dlinfo(handle, RTLD_DI_LINKMAP, &map) != 0 || name.starts_with("ld-linux")) continue;
    const auto is_it = [&](const Module& library) { return library.contains(map->l_ld); };
    if (is_it(simgrid_library()) || std::any_of(libraries->begin(), libraries->end(), is_it)) continue;
    Module& library = libraries->emplace_back(map->l_ld);
    register_linked_library(library);
    Allocators<From::runtime>::redirect(library);
    hook_threads(library);
    for (const std::string_view needed : library.needed_libraries()) names.push_back(needed);
  }
  return libraries;
}

}  // namespace

// Exported for loaded code to link against.
extern "C" {

void* smpi_get_tmp_sendbuffer(std::size_t size) { return get_tmp_buffer(SharedSide::send, size, CALLER); }
void* smpi_get_tmp_recvbuffer(std::size_t size) { return get_tmp_buffer(SharedSide::receive, size, CALLER); }
void smpi_free_tmp_buffer(const void* pointer) { release<From::loaded>(pointer, Source::tmp_buffer, CALLER); }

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

__attribute__((weak)) void collcheck_before_no_return() __asm__("__asan_handle_no_return");
void collcheck_before_no_return() {}

}  // extern "C"

void hook_memory_of_simgrid() {
  Allocators<From::simgrid>::redirect(simgrid_library());
  ByteFunctions<From::simgrid>::redirect(simgrid_library());
  for (const void* inside : {code_address(&std::terminate), code_address(&std::getenv)}) {
    Module runtime(inside);
    Allocators<From::runtime>::redirect_frees(runtime);
  }
}

void hook_memory_of_loaded_code(Module& copy) {
  Allocators<From::loaded>::redirect(copy);
  ByteFunctions<From::loaded>::redirect(copy);
  // Once, since all copies share them.
  [[maybe_unused]] static const auto* const libraries = hook_linked_libraries(copy);
  // A prebuilt library brings the header's own definitions.
  copy.redirect("smpi_get_tmp_sendbuffer", code_address(&smpi_get_tmp_sendbuffer));
  copy.redirect("smpi_get_tmp_recvbuffer", code_address(&smpi_get_tmp_recvbuffer));
  copy.redirect("smpi_free_tmp_buffer", code_address(&smpi_free_tmp_buffer));
}

}  // namespace collcheck::sim
