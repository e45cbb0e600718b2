#include "arena.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace collcheck::alloc {
namespace {

// Above this, pages go back to the system on a rewind, so that one large case does not set the size of the process.
constexpr std::size_t retained_bytes = std::size_t{96} << 20;

std::size_t padding_to(const std::byte* address, std::size_t alignment) {
  return (alignment - reinterpret_cast<std::uintptr_t>(address) % alignment) % alignment;
}

std::byte* reserve(void* wanted, std::size_t bytes) {
  void* memory = mmap(wanted, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "cannot reserve address space");
  return static_cast<std::byte*>(memory);
}

// Far from all that the system places by itself.
std::byte* address_with(std::uint32_t low_bits) {
  return reinterpret_cast<std::byte*>(std::uintptr_t{0x4000'0000'0000} + low_bits);
}

}  // namespace

Arena::Arena(std::size_t capacity, std::optional<std::uint32_t> low_bits, std::size_t moat)
    : capacity_(capacity),
      moat_(moat),
      base_(reserve(low_bits ? address_with(*low_bits) - moat : nullptr, moat + capacity) + moat),
      top_(base_) {
  mprotect(base_ - moat, moat, PROT_NONE);
}

Arena::~Arena() { munmap(base_ - moat_, moat_ + capacity_); }

std::byte* Arena::take(std::size_t bytes, std::size_t alignment) {
  const std::size_t padding = padding_to(top_, alignment);
  if (bytes > capacity_ || padding + bytes > capacity_ - used()) return nullptr;
  std::byte* start = top_ + padding;
  top_ = start + bytes;
  return start;
}

void Arena::rewind(std::byte* top) {
  if (top_ > top + retained_bytes) discard(top + retained_bytes, top_);
  top_ = top;
}

void Arena::use_huge_pages(std::size_t skipped) {
  madvise(base_, capacity_, MADV_NOHUGEPAGE);
  madvise(top_ + skipped, capacity_ - used() - skipped, MADV_HUGEPAGE);
}

void Arena::discard(std::byte* from, std::byte* to) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  from += padding_to(from, page);
  if (to > from) madvise(from, static_cast<std::size_t>(to - from) / page * page, MADV_DONTNEED);
}

}  // namespace collcheck::alloc
