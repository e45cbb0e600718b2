// A stretch of address space that is handed out from low to high.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace collcheck::alloc {

class Arena {
 public:
  // Reserves addresses, not memory. `low_bits` are those of the first address, and a whole number of pages; one arena
  // of a process can have them. Any access to the `moat` bytes below it is a fault.
  explicit Arena(std::size_t capacity, std::optional<std::uint32_t> low_bits = std::nullopt, std::size_t moat = 0);
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  // Null when it is full.
  std::byte* take(std::size_t bytes, std::size_t alignment);

  // Everything from `top` on may be handed out again.
  void rewind(std::byte* top);

  // Above the first `skipped` bytes of what is still free. After a fork, faults on small pages cost a large case more
  // than its work.
  void use_huge_pages(std::size_t skipped);

  // Gives the whole pages in the range back to the system. They read as zero afterwards.
  static void discard(std::byte* from, std::byte* to);

  [[nodiscard]] bool contains(const void* address) const {
    return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(base_) < capacity_;
  }
  [[nodiscard]] std::byte* base() const { return base_; }
  [[nodiscard]] std::span<std::byte> whole() const { return {base_, capacity_}; }
  [[nodiscard]] std::byte* top() const { return top_; }
  [[nodiscard]] std::size_t used() const { return static_cast<std::size_t>(top_ - base_); }

 private:
  std::size_t capacity_;
  std::size_t moat_;
  std::byte* base_;
  std::byte* top_;
};

}  // namespace collcheck::alloc
