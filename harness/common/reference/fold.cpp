// Arithmetic on scalars: folding them by an op, and comparing them.
#include <fmt/format.h>

#include <cmath>
#include <functional>
#include <limits>

#include "common/basics/ranges.hpp"
#include "common/reference/reference.hpp"

namespace collcheck {
namespace {

struct Operands {
  const std::byte* left;
  const std::byte* right;
  std::byte* out;
  std::int64_t bytes;
};

// A loop is only vectorised where the compiler sees which input `out` is. The operands come by value, since a store of
// a byte could change them otherwise.
template <class T, class Combine>
void combine_each(Operands at, Field field, Combine combine) {
  const auto loop = [&](const std::byte* left, const std::byte* right) {
    for (std::int64_t i = 0; i < at.bytes; i += sizeof(T))
      store(at.out + i, field, static_cast<T>(combine(load<T>(left + i), load<T>(right + i))));
  };
  at.out == at.left ? loop(at.out, at.right) : loop(at.left, at.out);
}

void fold_bytes(Op op, const Operands& at, std::int64_t from, std::int64_t bytes) {
  const auto each = [&](auto combine) {
    combine_each<std::uint8_t>({at.left + from, at.right + from, at.out + from, bytes}, {}, combine);
  };
  if (op == Op::user) return each(std::plus());
  each([](unsigned a, unsigned b) { return (((a >> 4) * (b >> 4)) << 4) | (((a >> 4) * b + a) & 0xF); });
}

void fold_user(Op op, const Scalar& scalar, const Operands& at) {
  if (!scalar.has_padding()) return fold_bytes(op, at, 0, at.bytes);
  for (std::int64_t start = 0; start < at.bytes; start += scalar.size) {
    for (const Field& field : scalar.fields) fold_bytes(op, at, start + field.offset, field.value_bytes);
  }
}

template <class T>
void fold_numbers(Op op, const Field& field, const Operands& at) {
  const auto each = [&](auto combine) { combine_each<T>(at, field, combine); };
  using Wide = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;  // wraps round, and is never promoted
  if (op == Op::sum) return each([](Wide a, Wide b) { return a + b; });
  if (op == Op::prod) return each([](Wide a, Wide b) { return a * b; });
  if (op == Op::max) return each([](T a, T b) { return std::max(a, b); });
  if (op == Op::min) return each([](T a, T b) { return std::min(a, b); });
  if constexpr (std::is_integral_v<T>) {
    if (op == Op::land) return each(std::logical_and());
    if (op == Op::lor) return each(std::logical_or());
    if (op == Op::lxor) return each([](T a, T b) { return (a != 0) != (b != 0); });
    if (op == Op::band) return each(std::bit_and());
    if (op == Op::bor) return each(std::bit_or());
    each(std::bit_xor());
  }
}

template <class T>
void multiply_complex(const Scalar& scalar, const Operands& at) {
  for (std::int64_t i = 0; i < at.bytes; i += scalar.size) {
    const T a = load<T>(at.left + i);
    const T b = load<T>(at.left + i + sizeof(T));
    const T c = load<T>(at.right + i);
    const T d = load<T>(at.right + i + sizeof(T));
    store(at.out + i, scalar.fields[0], static_cast<T>(a * c - b * d));
    store(at.out + i, scalar.fields[1], static_cast<T>(a * d + b * c));
  }
}

template <class T, class Index>
void fold_pairs(Op op, const Scalar& scalar, const Operands& at) {
  const Field& index = scalar.fields[1];
  for (std::int64_t i = 0; i < at.bytes; i += scalar.size) {
    const T a = load<T>(at.left + i);
    const T b = load<T>(at.right + i);
    const auto a_index = load<Index>(at.left + i + index.offset);
    const auto b_index = load<Index>(at.right + i + index.offset);
    const bool left_wins = a == b ? a_index < b_index : (a > b) == (op == Op::maxloc);
    store(at.out + i, scalar.fields[0], left_wins ? a : b);
    store(at.out + i, index, left_wins ? a_index : b_index);
  }
}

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

void fold(Op op, const Scalar& scalar, const std::byte* left, const std::byte* right, std::byte* out,
          std::int64_t count) {
  const Operands at{left, right, out, count * scalar.size};
  if (out != left && out != right) std::copy_n(right, at.bytes, out);
  if (is_user_op(op)) return fold_user(op, scalar, at);
  visit_field(scalar.fields.front(), [&]<class T>(T) {
    if (scalar.group == TypeGroup::pair)
      return scalar.is_fortran ? fold_pairs<T, T>(op, scalar, at) : fold_pairs<T, int>(op, scalar, at);
    if constexpr (is_floating<T>) {
      if (scalar.group == TypeGroup::complex && op == Op::prod) return multiply_complex<T>(scalar, at);
    }
    fold_numbers<T>(op, scalar.fields.front(), at);
  });
}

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
  const std::vector<std::string> parts = transformed(scalar.fields, [&](const Field& field) {
    const auto* first = reinterpret_cast<const std::uint8_t*>(at + field.offset);
    const std::reverse_iterator highest(first + field.value_bytes);
    if (as_bits) return fmt::format("0x{:02x}", fmt::join(highest, highest + field.value_bytes, ""));
    return visit_field(
        field, [&]<class T>(T) { return fmt::to_string(+static_cast<Ordinary<T>>(load<T>(at + field.offset))); });
  });
  return parts.size() == 1 ? parts.front() : fmt::format("({})", fmt::join(parts, ", "));
}

}  // namespace collcheck
