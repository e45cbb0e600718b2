// What each rank puts in and must get out, for one call. All data is packed: scalars side by side, with no gaps.
// Of a huge call's blocks it has just the samples.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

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

class Reference {
 public:
  // With `only_rank`, it knows that rank's input and result alone, which mostly takes less work.
  Reference(const Call& call, const CommShape& shape, std::uint64_t seed, std::optional<int> only_rank = std::nullopt);
  Reference(Reference&&) = delete;

  // The data of one block of a rank's send side.
  [[nodiscard]] const std::byte* input(int rank, int block) const;

  // The same for the receive side; null where no edge arrives.
  [[nodiscard]] const std::byte* expected(int rank, int block) const;

 private:
  void fold_inputs(int ranks);
  [[nodiscard]] std::int64_t offset_of(int rank, int block) const;
  [[nodiscard]] std::int64_t bytes_of(int rank) const { return offset_of(rank + 1, 0) - offset_of(rank, 0); }

  const Call& call_;
  Pattern pattern_;
  std::vector<std::size_t> first_blocks_;  // by rank, and then the end: where its entries start in offsets_
  std::vector<std::int64_t> offsets_;      // into inputs_, by rank and block, and then the end
  std::vector<std::byte> inputs_;
  std::vector<std::byte> folded_;      // of a reduction: for each bundle of edges, all of its senders' blocks folded
  std::vector<std::int64_t> results_;  // of a reduction: into folded_, by receiver; -1 where nothing arrives
};

// Fresh for each call of a case.
std::uint64_t data_seed(const Case& c, std::int64_t call_index);

}  // namespace collcheck
