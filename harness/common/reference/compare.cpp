#include "common/reference/compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "common/basics/short_sizes.hpp"
#include "common/reference/fold.hpp"

namespace collcheck {
namespace {

bool fields_agree(const Field& field, Likeness likeness, int ranks, const std::byte* expected, const std::byte* found) {
  if (with_size(field.value_bytes, [&](auto size) { return std::memcmp(expected, found, size) == 0; })) return true;
  return likeness != Likeness::bits && visit_field(field, [&]<class T>(T) {
           const T wanted = load<T>(expected);
           const T got = load<T>(found);
           if constexpr (std::is_floating_point_v<T> && !std::is_same_v<T, Quadruple>) {
             const T error = static_cast<T>(2 * ranks) * std::numeric_limits<T>::epsilon() * wanted;
             if (likeness == Likeness::rounding) return std::abs(got - wanted) <= error;
           }
           return likeness == Likeness::truth ? (wanted != 0) == (got != 0) : wanted == got;
         });
}

}  // namespace

Likeness likeness_of_results(const Call& call) {
  if (!call.operation->reduces() || is_user_op(call.op)) return Likeness::bits;
  if (call.rounding) return Likeness::rounding;
  return is_logical_op(call.op) ? Likeness::truth : Likeness::value;
}

std::int64_t first_difference(const Scalar& scalar, Likeness likeness, int ranks, const std::byte* expected,
                              const std::byte* found, std::int64_t count) {
  // Padding may be uninitialised, and Valgrind would blame the code under test for this read.
  if (!scalar.has_padding() && std::memcmp(expected, found, static_cast<std::size_t>(count * scalar.size)) == 0)
    return -1;
  for (std::int64_t index = 0; index < count; ++index) {
    for (const Field& field : scalar.fields) {
      const std::int64_t at = index * scalar.size + field.offset;
      if (!fields_agree(field, likeness, ranks, expected + at, found + at)) return index;
    }
  }
  return -1;
}

std::string show_value(const Scalar& scalar, const std::byte* at, bool as_bits) {
  std::vector<std::string> parts;
  for (const Field& field : scalar.fields) {
    if (as_bits) {
      std::string digits = "0x";
      for (int i = field.value_bytes - 1; i >= 0; --i)
        digits += fmt::format("{:02x}", static_cast<int>(at[field.offset + i]));
      parts.push_back(digits);
    } else {
      parts.push_back(visit_field(
          field, [&]<class T>(T) { return fmt::format("{}", +static_cast<Ordinary<T>>(load<T>(at + field.offset))); }));
    }
  }
  return parts.size() == 1 ? parts.front() : fmt::format("({})", fmt::join(parts, ", "));
}

}  // namespace collcheck
