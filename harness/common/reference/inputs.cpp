#include "common/reference/inputs.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <type_traits>
#include <utility>

#include "common/basics/random.hpp"
#include "common/reference/fold.hpp"

namespace collcheck {
namespace {

class InputWriter {
 public:
  InputWriter(const Call& call, int ranks, int rank, std::uint64_t seed)
      : reduces_(call.operation->reduces()),
        op_(call.op),
        rounding_(call.rounding),
        ranks_(ranks),
        rank_(rank),
        own_({seed, static_cast<std::uint64_t>(rank)}),
        common_({seed}) {}

  void write(const Scalar& scalar, std::span<std::byte> out) {
    const bool any_bits_do =
        scalar.group != TypeGroup::logical && scalar.fields[0].representation != Representation::floating;
    if (reduces_ ? is_user_op(op_) : any_bits_do) return write_bytes(out);
    visit_field(scalar.fields[0], [&]<class T>(T) {
      if (scalar.size == sizeof(T) && scalar.group != TypeGroup::logical)
        return write_numbers<T>(scalar.fields[0], out);
      for (std::byte* at = out.data(); at < out.data() + out.size(); at += scalar.size) write_scalar<T>(scalar, at);
    });
  }

 private:
  void write_bytes(std::span<std::byte> out) {
    // An odd multiplier keeps each map invertible, so that no contribution wipes out the others.
    const std::uint64_t forced = op_ == Op::user_noncommutative ? 0x1010101010101010 : 0;
    std::size_t done = 0;
    Random own = own_;
    for (; done + sizeof forced <= out.size(); done += sizeof forced) {
      const std::uint64_t bits = own.next() | forced;
      std::memcpy(&out[done], &bits, sizeof bits);
    }
    own_ = own;
    for (std::uint64_t bits = own_.next() | forced; done < out.size(); bits >>= 8)
      out[done++] = static_cast<std::byte>(bits);
  }

  // By a copy, which no store can change, so that it stays in registers.
  template <class T>
  [[gnu::flatten]] void write_numbers(Field field, std::span<std::byte> out) {
    InputWriter copy = *this;
    for (std::size_t at = 0; at < out.size(); at += sizeof(T))
      store(&out[at], field, static_cast<T>(copy.number<Ordinary<T>>()));
    *this = copy;
  }

  template <class T>
  void write_scalar(const Scalar& scalar, std::byte* at) {
    if (scalar.group == TypeGroup::pair) {
      // Few values, so that ties are common and the index decides.
      store(at, scalar.fields[0], static_cast<T>(own_.pick({-2002, -1001, 0, 1001, 2002})));
      const int index = own_.between(0, 9999);
      scalar.is_fortran ? store(at, scalar.fields[1], static_cast<T>(index)) : store(at, scalar.fields[1], index);
    } else if (scalar.group == TypeGroup::complex && is(Op::prod)) {
      constexpr std::array<std::array<int, 2>, 4> turns = {{{0, 1}, {-1, 0}, {0, -1}, {1, 1}}};
      const auto& [real, imaginary] = turns.at(static_cast<std::size_t>(own_.below(is_among_chosen(20) ? 4 : 3)));
      store(at, scalar.fields[0], static_cast<T>(real));
      store(at, scalar.fields[1], static_cast<T>(imaginary));
    } else if (scalar.group == TypeGroup::logical) {
      store(at, scalar.fields[0], static_cast<T>(truth()));
    } else {
      for (const Field& field : scalar.fields) store(at, field, static_cast<T>(number<Ordinary<T>>()));
    }
  }

  [[nodiscard]] bool is(Op op) const { return reduces_ && op_ == op; }

  // Whether this rank is one of `chosen` that all ranks agree on, afresh for each element.
  bool is_among_chosen(int chosen) {
    return (rank_ + common_.below(static_cast<std::size_t>(ranks_))) % ranks_ < chosen;
  }

  // Half of the elements hang on one rank's value.
  bool truth() {
    if (!is(Op::land) && !is(Op::lor)) return own_.percent(50);
    const bool decides = is_among_chosen(1) && own_.percent(50);
    return decides == is(Op::lor);
  }

  std::int64_t signed_up_to(std::uint64_t bound) {
    const std::uint64_t bits = own_.next();
    const auto magnitude = static_cast<std::int64_t>(1 + ((bits >> 1) & (std::bit_floor(bound) - 1)));
    return (bits & 1) != 0 ? -magnitude : magnitude;
  }

  template <class T>
  T number() {
    constexpr int digits = std::min(std::numeric_limits<T>::digits, 62);
    constexpr std::uint64_t exact_limit = (std::uint64_t{1} << digits) - 1;
    if (is(Op::prod)) {
      if constexpr (std::is_unsigned_v<T>) return static_cast<T>(own_.next() | 1);
      // 7 < 2^3, so that many factors fit.
      return static_cast<T>(is_among_chosen(digits / 3) ? own_.pick({2, 3, 5, 7, -2, -3, -5, -7})
                                                        : own_.pick({-1, -1, -1, 1}));
    }
    if (is(Op::sum) && !std::is_unsigned_v<T> && !rounding_) {
      const std::uint64_t share = exact_limit >> std::bit_width(static_cast<unsigned>(ranks_ - 1));
      if (share == 0) return static_cast<T>(is_among_chosen(static_cast<int>(exact_limit)) ? signed_up_to(1) : 0);
      const auto whole = static_cast<T>(signed_up_to(share));
      return std::is_floating_point_v<T> ? static_cast<T>(whole / 4) : whole;
    }
    if constexpr (std::is_floating_point_v<T>) {
      return rounding_ ? term_that_rounds<T>() : static_cast<T>(signed_up_to(exact_limit)) / 1024;
    } else {
      return static_cast<T>(integer_bits(sizeof(T) * 8));
    }
  }

  // All are positive, so that the error is small beside the sum.
  template <class T>
  static T random_term(Random& random) {
    constexpr std::uint64_t top_bit = std::uint64_t{1} << 63;
    const auto digits = static_cast<T>(random.next() | top_bit);
    return digits * static_cast<T>(0x1p-64) / static_cast<T>(1 << random.below(5));
  }

  // Few terms often give one sum in any order. So for the first element each rank draws the terms of all, until the
  // sums that start from ranks 0, 1 and 2 all differ. Three terms have no other sum.
  template <class T>
  T term_that_rounds() {
    constexpr int few_ranks = 16;
    if (std::exchange(has_made_a_term_, true) || ranks_ < 3 || ranks_ > few_ranks) return random_term<T>(own_);
    std::vector<T> terms(static_cast<std::size_t>(ranks_));
    const auto sum_from = [&](int first) {
      return std::accumulate(terms.begin(), terms.begin() + first,
                             std::accumulate(terms.begin() + first, terms.end(), T{}));
    };
    while (sum_from(0) == sum_from(1) || sum_from(0) == sum_from(2) || sum_from(1) == sum_from(2))
      std::generate(terms.begin(), terms.end(), [&] { return random_term<T>(common_); });
    return terms[static_cast<std::size_t>(rank_)];
  }

  std::uint64_t integer_bits(std::size_t width) {
    if (reduces_ && is_logical_op(op_)) {
      // Any bit means true, so that a bitwise or a narrowed op shows.
      const int bit = own_.below(width);
      return truth() ? std::uint64_t{1} << bit : 0;
    }
    std::uint64_t bits = own_.next();
    if (!is(Op::band) && !is(Op::bor)) return bits;
    // About one rank sets each bit.
    for (int share = 2; share < ranks_ + 1; share *= 2) bits &= own_.next();
    return is(Op::bor) ? bits : ~bits;
  }

  bool reduces_;
  Op op_;
  bool rounding_;
  int ranks_;
  int rank_;
  bool has_made_a_term_ = false;
  Random own_;
  Random common_;  // the same sequence on every rank
};

}  // namespace

void make_input(const Call& call, int ranks, int rank, std::uint64_t seed, std::span<std::byte> packed) {
  InputWriter writer(call, ranks, rank, seed);
  call.type.map().for_each_packed_run(std::ssize(packed), [&](const ScalarRun& run) {
    writer.write(*run.scalar,
                 packed.subspan(static_cast<std::size_t>(run.offset), static_cast<std::size_t>(run.bytes())));
  });
}

}  // namespace collcheck
