// The record of one block. It lives on the ordinary heap, out of reach of the code that uses the block.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace collcheck::alloc {

// Return addresses, innermost first.
struct Frames {
  std::array<const void*, 12> addresses{};
  std::size_t depth = 0;

  Frames() = default;
  explicit Frames(const void* address) { push(address); }

  void push(const void* address) {
    if (depth < addresses.size()) addresses.at(depth++) = address;
  }
  [[nodiscard]] const void* const* begin() const { return addresses.data(); }
  [[nodiscard]] const void* const* end() const { return addresses.data() + depth; }
};

// A block must go back the way it came. An `argument` is a buffer of the collective's caller.
enum class Source { tmp_buffer, malloc, new_object, new_array, alloc_mem, argument };

struct Allocation {
  std::byte* begin = nullptr;
  std::size_t size = 0;
  Source source = Source::malloc;
  int owner = 0;
  bool live = true;
  Frames allocated;
  Frames freed;

  bool is_sparse = false;  // its pages are filled when they are first touched

  // For whoever uses the allocator.
  const char* name = nullptr;
  int tag = 0;
  int generation = 0;

  [[nodiscard]] std::byte* end() const { return begin + size; }
};

struct Violation {
  enum class Type { double_free, invalid_free, mismatched_free, overflow, use_after_free, foreign_block };
  Type type;
  const Allocation* block;  // the nearest one; null if there is none
  std::int64_t offset;      // of the first offending byte, from the block's start
};

}  // namespace collcheck::alloc
