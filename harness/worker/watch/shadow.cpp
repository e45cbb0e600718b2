// The shadow of compiled code's red zones, and what that code calls to keep it up to date.
#include <sys/mman.h>

#include "common/basics/errors.hpp"
#include "common/basics/system_limits.hpp"
#include "worker/check/red_zones.hpp"
#include "worker/watch/hooks.hpp"

// AddressSanitizer's runtime replaces each of these, in a worker that has it.
#define COLLCHECK_UNLESS_ASAN(symbol) __asm__(symbol) __attribute__((weak))

namespace collcheck::watch {

// As the compiler lays it out.
struct StaticVariable {
  std::uintptr_t address;
  std::size_t size;
  std::size_t size_with_red_zone;
  std::array<const void*, 5> unused;
};

std::int8_t* shadow_base COLLCHECK_UNLESS_ASAN("__asan_shadow_memory_dynamic_address") = nullptr;
void register_statics(const StaticVariable* list, std::size_t length) COLLCHECK_UNLESS_ASAN("__asan_register_globals");
void unregister_statics() COLLCHECK_UNLESS_ASAN("__asan_unregister_globals");
void enclose_alloca(std::uintptr_t address, std::size_t size) COLLCHECK_UNLESS_ASAN("__asan_alloca_poison");
void release_allocas(std::uintptr_t top, std::uintptr_t bottom) COLLCHECK_UNLESS_ASAN("__asan_allocas_unpoison");
void before_no_return() COLLCHECK_UNLESS_ASAN("__asan_handle_no_return");
#undef COLLCHECK_UNLESS_ASAN

namespace {

constexpr auto alloca_red_zone = static_cast<std::int8_t>(0xCB);

// `end` is the end of a granule.
void mark_shadow(std::uintptr_t from, std::uintptr_t end, std::int8_t mark) {
  if (from % granule_bytes != 0) shadow_base[from / granule_bytes] = static_cast<std::int8_t>(from % granule_bytes);
  std::fill(shadow_base + (from + granule_bytes - 1) / granule_bytes, shadow_base + end / granule_bytes, mark);
}

}  // namespace

void register_statics(const StaticVariable* list, std::size_t length) {
  for (const StaticVariable& variable : std::span(list, length))
    mark_shadow(variable.address + variable.size, variable.address + variable.size_with_red_zone, static_red_zone);
}

void unregister_statics() {}

void enclose_alloca(std::uintptr_t address, std::size_t size) {
  constexpr std::size_t zone = 32;
  mark_shadow(address - zone, address, alloca_red_zone);
  mark_shadow(address + size, address + (size + zone - 1) / zone * zone + zone, alloca_red_zone);
}

void release_allocas(std::uintptr_t top, std::uintptr_t bottom) {
  if (top != 0 && top < bottom) mark_shadow(top, bottom, 0);
}

void before_no_return() { clear_stack_shadow(); }

void map_shadow() {
  if (address_limit() || !wanted_tool().empty() || std::getenv(tool_log_variable) != nullptr) return;
  if (shadow_base == nullptr) {
    constexpr std::size_t bytes = shadowed_addresses / granule_bytes;
    void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED) throw HarnessError("cannot reserve addresses for red zones: {}", error_text(errno));
    madvise(pages, bytes, MADV_NOHUGEPAGE);
    madvise(pages, bytes, MADV_DONTDUMP);
    shadow_base = static_cast<std::int8_t*>(pages);
  }
  checked_memory().shadow = shadow_base;
}

// Which frames will be left is unknown, so all lose their red zones until they are entered again.
void clear_stack_shadow() {
  constexpr std::uintptr_t page = 4096;
  constexpr std::uintptr_t stack_bytes = std::uintptr_t{8} << 20;
  if (shadow_base == nullptr) return;
  const std::uintptr_t low = value_of(__builtin_frame_address(0));
  const std::uintptr_t first = low / granule_bytes / page * page;
  madvise(shadow_base + first, std::min(low + stack_bytes, shadowed_addresses) / granule_bytes - first, MADV_DONTNEED);
}

}  // namespace collcheck::watch
