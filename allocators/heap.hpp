// An allocator that keeps a record of each block.
#pragma once

#include <optional>
#include <vector>

#include "allocation.hpp"
#include "arena.hpp"

namespace collcheck::alloc {

class Heap {
 public:
  static constexpr std::size_t usual_cap = std::size_t{6} << 30;

  // No machine grants this much. Such a size is mostly a negative number.
  static constexpr std::size_t absurd_bytes = std::size_t{1} << 40;

  // Of a giant block only the start is poisoned: the rest may never be touched.
  static constexpr std::size_t most_poisoned_bytes = std::size_t{64} << 20;

  // `cap` is for the live blocks together. A heap without an arena owns what it has a record of.
  explicit Heap(std::size_t cap, const Arena* only_arena = nullptr) : cap_(cap), only_arena_(only_arena) {}
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;
  virtual ~Heap() = default;

  // What fresh blocks are filled with. Arguments are not: their owner fills them.
  virtual void set_poison(std::byte poison) = 0;

  // Scratch above this size is taken to be mostly unused, and must cost no time for the pages that nobody touches.
  void set_sparse_size(std::size_t size) { sparse_size_ = size; }

  // As a real malloc does. That hides stale pointers, but shows whether a cache by address has a bound.
  void set_prompt_reuse(bool on) { reuses_promptly_ = on; }

  // Fills a fresh block with zeros.
  virtual void clear(const Allocation& block) = 0;

  // Null if the request is past the cap.
  virtual Allocation* allocate(std::size_t size, std::size_t alignment, Source source, int owner,
                               const Frames& site) = 0;

  // For a pointer that owns() accepts. Unless the pointer is not that of a live block, the block is freed even if
  // something is wrong.
  virtual std::optional<Violation> release(const void* pointer, Source source, const Frames& site) = 0;

  // Every free and every copy of the simulator asks this, so an arena answers without a call.
  [[nodiscard]] bool owns(const void* pointer) const {
    return only_arena_ != nullptr ? only_arena_->contains(pointer) : has_record_of(pointer);
  }

  // The block that the range most likely means. The range must start or end at an address that owns() accepts.
  virtual Allocation* nearest(const std::byte* from, std::size_t size) = 0;

  // Whether writing the range would leave every other live block and the rest of the process intact.
  [[nodiscard]] virtual bool is_harmless(const Allocation& block, const std::byte* from, std::size_t size) const = 0;

  // Finds writes that no check saw.
  [[nodiscard]] virtual std::optional<Violation> find_damage() const = 0;

  // Forgets the freed blocks. Pointers to records become invalid.
  virtual void recycle() = 0;

  [[nodiscard]] virtual std::vector<const Allocation*> live_blocks() const = 0;
  [[nodiscard]] virtual std::size_t footprint() const = 0;

 protected:
  [[nodiscard]] std::size_t cap() const { return cap_; }
  [[nodiscard]] std::size_t sparse_size() const { return sparse_size_; }
  [[nodiscard]] bool reuses_promptly() const { return reuses_promptly_; }

 private:
  [[nodiscard]] virtual bool has_record_of(const void* /*pointer*/) const { return false; }

  std::size_t cap_;
  const Arena* only_arena_;
  std::size_t sparse_size_ = SIZE_MAX;
  bool reuses_promptly_ = false;
};

}  // namespace collcheck::alloc
