// For memmove, memcmp and memset on the runs of a type with gaps, which are many and mostly one scalar long.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace collcheck {

// Calls `work(size)`, with a constant for a common size: then such a function becomes a move or two.
template <class Work>
auto with_size(std::int64_t size, Work work) {
  switch (size) {
    case 1:
      return work(std::integral_constant<std::size_t, 1>());
    case 2:
      return work(std::integral_constant<std::size_t, 2>());
    case 4:
      return work(std::integral_constant<std::size_t, 4>());
    case 8:
      return work(std::integral_constant<std::size_t, 8>());
    case 16:
      return work(std::integral_constant<std::size_t, 16>());
    default:
      return work(static_cast<std::size_t>(size));
  }
}

}  // namespace collcheck
