// The tracking allocator. Blocks lie far apart in one arena, with guard bytes at both ends. No address is used twice
// between two calls of recycle() or vacate(), so a stale pointer always finds the record of its own block.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "arena.hpp"
#include "heap.hpp"

namespace collcheck::alloc {

class TrackingAllocator final : public Heap {
 public:
  static constexpr std::byte guard_byte{0xFA};
  static constexpr std::byte freed_byte{0xEB};
  static constexpr std::size_t guard_size = 32;
  static constexpr std::size_t least_clearance = 1 << 10;  // on each side of a block, the guard included

  // The low bits of its arena's first address, and the most that the arena may span.
  explicit TrackingAllocator(std::optional<std::uint32_t> low_bits = std::nullopt, std::size_t cap = usual_cap,
                             std::size_t most_addresses = SIZE_MAX);

  void set_poison(std::byte poison) override { poison_ = poison; }
  void clear(const Allocation& block) override;

  // A sparse block counts towards the cap with an eighth of its size.
  Allocation* allocate(std::size_t size, std::size_t alignment, Source source, int owner, const Frames& site) override;
  std::optional<Violation> release(const void* pointer, Source source, const Frames& site) override;

  // It may be a freed one.
  Allocation* nearest(const std::byte* from, std::size_t size) override;

  // Whether `owner` may touch the range, which `block` is nearest to. An owner of -1 stands for anybody.
  [[nodiscard]] static std::optional<Violation> check_access(const Allocation* block, const std::byte* from,
                                                             std::size_t size, int owner);

  [[nodiscard]] bool is_harmless(const Allocation& block, const std::byte* from, std::size_t size) const override;

  // In a live block's guards, or in a freed block.
  [[nodiscard]] std::optional<Violation> find_damage() const override;

  // Makes the freed blocks' addresses available again.
  void recycle() override;

  // Offers each freed block to a request of the same size. Work that repeats then gets the same addresses, as it would
  // from malloc, even if a block above them lives on.
  void vacate();

  [[nodiscard]] std::vector<const Allocation*> live_blocks() const override;
  [[nodiscard]] std::size_t footprint() const override;

 private:
  // Null if there is none.
  Allocation* take_vacancy(std::size_t size, std::size_t alignment);
  Allocation* take_new_place(std::size_t size, std::size_t alignment);
  void discard_freed_runs();

  Arena arena_;
  std::byte* swept_;
  std::deque<Allocation> blocks_;  // by address
  std::vector<const std::byte*> starts_;
  std::multimap<std::size_t, Allocation*> vacancies_;  // by size, then by address
  std::map<const std::byte*, std::size_t> hollows_;    // the places of freed sparse blocks, with their sizes
  std::array<Allocation*, 256> recent_{};
  std::size_t live_bytes_ = 0;
  std::size_t live_mappings_ = 0;
  std::byte poison_{};
};

}  // namespace collcheck::alloc
