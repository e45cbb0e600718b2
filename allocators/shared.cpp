#include "shared.hpp"

#include <algorithm>

namespace collcheck::alloc {
namespace {

constexpr std::size_t largest_buffer = std::size_t{2} << 30;

// Before, between and after the buffers: an overrun is another check's business, and must not crash this one.
constexpr std::size_t margin = std::size_t{64} << 20;

}  // namespace

SharedAllocator::SharedAllocator() : arena_(2 * largest_buffer + 3 * margin) {}

std::byte* SharedAllocator::get(Side side, std::size_t size) {
  if (size > largest_buffer) return nullptr;
  const auto index = static_cast<std::size_t>(side);
  sizes_.at(index) = std::max(sizes_.at(index), size);
  return arena_.base() + margin + index * (largest_buffer + margin);
}

}  // namespace collcheck::alloc
