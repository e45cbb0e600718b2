// Arithmetic on scalars: folding them by an op, and comparing them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>

#include "common/model/case.hpp"
#include "common/model/op.hpp"

namespace collcheck {

// out[i] = left[i] op right[i] for `count` adjacent scalars. `out` may be either input, whose padding then stays.
//
// The user ops work on each byte by itself, so they fit every type. `user` adds. `user_noncommutative` reads a byte as
// the map x -> a x + b modulo 16, with a in its high half, and composes the maps.
void fold(Op op, const Scalar& scalar, const std::byte* left, const std::byte* right, std::byte* out,
          std::int64_t count);

// Packed data is not aligned.
template <class T>
T load(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void store(std::byte* to, const Field& field, T value) {
  std::memcpy(to + field.offset, &value, sizeof value > sizeof(double) ? field.value_bytes : sizeof value);
}

// When a result counts as the expected one.
enum class Likeness {
  bits,      // copied data, and the user ops
  value,     // arithmetic: the sign of a zero depends on association
  truth,     // logical ops: a lone contribution may come back as it went in
  rounding,  // within the error that any order of summation can have
};

Likeness likeness_of_results(const Call& call);

// The index of the first of `count` adjacent scalars that differs, or -1. Padding does not count.
std::int64_t first_difference(const Scalar& scalar, Likeness likeness, int ranks, const std::byte* expected,
                              const std::byte* found, std::int64_t count);

std::string show_value(const Scalar& scalar, const std::byte* at, bool as_bits);

}  // namespace collcheck
