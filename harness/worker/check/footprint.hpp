// The bytes that an MPI call reads or writes, exact to the gaps of its types.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "common/model/type_map.hpp"

namespace collcheck {

// A buffer argument with its count and type. It is good for as long as the type lives.
struct Elements {
  const std::byte* origin;
  const TypeMap* map;
  std::int64_t count;

  [[nodiscard]] std::int64_t bytes() const { return count * map->size(); }

  // As addresses, from the first byte to the last.
  [[nodiscard]] ByteRange span() const;
};

constexpr bool intersect(ByteRange a, ByteRange b) { return a.low < b.high && b.low < a.high; }

ByteRange span_of(std::span<const Elements> parts);

class Footprint {
 public:
  explicit Footprint(std::span<const Elements> parts);

  [[nodiscard]] ByteRange span() const { return span_; }
  [[nodiscard]] bool is_empty() const { return ranges_.empty(); }
  [[nodiscard]] bool has_a_byte_twice() const { return has_a_byte_twice_; }
  [[nodiscard]] bool touches(ByteRange addresses) const { return intersect(span_, addresses) && has_any_of(addresses); }
  [[nodiscard]] bool touches(const Elements& elements) const;

  // Of what the bytes hold now.
  [[nodiscard]] std::size_t fingerprint() const;

 private:
  [[nodiscard]] bool has_any_of(ByteRange addresses) const;

  std::vector<ByteRange> ranges_;  // ascending, and apart
  ByteRange span_;
  bool has_a_byte_twice_ = false;
};

// Both look at single runs only where the spans leave a doubt.
bool share_a_byte(std::span<const Elements> left, std::span<const Elements> right);
bool has_a_byte_twice(std::span<const Elements> parts);

}  // namespace collcheck
