// The compiler puts a red zone around each stack and static variable, and marks it in the shadow: a byte for each
// eight of memory, which is 0 if all of them may be used, their number if only the first few may, and else negative.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace collcheck {

constexpr std::size_t granule_bytes = 8;
constexpr std::uintptr_t shadowed_addresses = std::uintptr_t{1} << 47;
constexpr auto static_red_zone = static_cast<std::int8_t>(0xF9);

// The mark of the first red zone that the range touches; 0 if there is none.
[[gnu::no_sanitize_address]] inline std::int8_t red_zone_in(const std::int8_t* shadow, const void* from,
                                                            std::size_t size) {
  // No variable is this large, and reading the shadow of a huge range would take long.
  constexpr std::size_t most_bytes = std::size_t{64} << 20;
  const auto first = reinterpret_cast<std::uintptr_t>(from);
  const std::uintptr_t end = std::min(first + std::min(size, most_bytes), shadowed_addresses);
  for (std::uintptr_t granule = first / granule_bytes; granule * granule_bytes < end; ++granule) {
    const std::int8_t mark = shadow[granule];
    if (mark < 0) return mark;
    if (mark > 0 && granule * granule_bytes + static_cast<std::size_t>(mark) < end) return shadow[granule + 1];
  }
  return 0;
}

}  // namespace collcheck
