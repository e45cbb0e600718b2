// The tracking allocator. Blocks lie far apart in one arena, with guard bytes at both ends. No address is used twice
// between two calls of recycle(), so a stale pointer always finds the record of its own block.
#pragma once

#include <array>
#include <deque>
#include <optional>
#include <vector>

#include "allocation.hpp"
#include "arena.hpp"

namespace collcheck::alloc {

class TrackingAllocator {
 public:
  static constexpr std::byte guard_byte{0xFA};
  static constexpr std::byte freed_byte{0xEB};
  static constexpr std::size_t guard_size = 32;
  static constexpr std::size_t most_live_bytes = std::size_t{6} << 30;

  TrackingAllocator();

  // What fresh blocks are filled with. Arguments are not: their owner fills them.
  void set_poison(std::byte poison) { poison_ = poison; }

  // Null if the request is absurd, as a real allocator would answer.
  Allocation* allocate(std::size_t size, std::size_t alignment, Source source, int owner, const Frames& site);

  // For a pointer that owns() accepts. Unless the pointer is not that of a live block, the block is freed even if
  // something is wrong.
  std::optional<Violation> release(const void* pointer, Source source, const Frames& site);

  [[nodiscard]] bool owns(const void* pointer) const { return arena_.contains(pointer); }

  // The block, live or freed, that the range most likely means. The range must start or end in the arena.
  Allocation* nearest(const std::byte* from, std::size_t size);

  // Whether `owner` may touch the range, which `block` is nearest to. An owner of -1 stands for anybody.
  [[nodiscard]] static std::optional<Violation> check_access(const Allocation* block, const std::byte* from,
                                                             std::size_t size, int owner);

  // Whether writing the range would leave every other live block and the rest of the process intact.
  [[nodiscard]] bool is_harmless(const Allocation& block, const std::byte* from, std::size_t size) const;

  // Finds writes that no check saw: in a live block's guards, or in a freed block.
  [[nodiscard]] std::optional<Violation> find_damage() const;

  // Forgets the freed blocks, and makes their addresses available again. Pointers to records become invalid.
  void recycle();

  [[nodiscard]] std::deque<Allocation>& blocks() { return blocks_; }
  [[nodiscard]] std::size_t footprint() const { return arena_.used(); }

 private:
  Arena arena_;
  std::deque<Allocation> blocks_;  // by address
  std::vector<const std::byte*> starts_;
  std::array<Allocation*, 256> recent_{};
  std::size_t live_bytes_ = 0;
  std::byte poison_{};
};

}  // namespace collcheck::alloc
