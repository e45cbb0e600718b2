#include "common/reference/reference.hpp"

#include <bit>
#include <limits>
#include <numeric>

#include "common/basics/random.hpp"
#include "common/model/layout.hpp"

namespace collcheck {
namespace {

// Input data. Every order of association gives the same exact result, no partial result overflows, and a contribution
// that is dropped, doubled or misplaced changes the outcome wherever the op lets it.
class InputWriter {
 public:
  InputWriter(const Call& call, int ranks, int rank, std::uint64_t seed)
      : reduces_(call.operation->reduces()),
        op_(reduces_ ? call.op : Op::max),
        rounding_(call.rounding),
        has_extremes_(call.extreme_values),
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
    } else if (scalar.group == TypeGroup::complex && op_ == Op::prod) {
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

  // Whether this rank is one of `chosen` that all ranks agree on, afresh for each element.
  bool is_among_chosen(int chosen) {
    const int place = rank_ + common_.below(static_cast<std::size_t>(ranks_));
    return (place < ranks_ ? place : place - ranks_) < chosen;
  }

  // Half of the elements hang on one rank's value.
  [[gnu::always_inline]] bool truth() {
    if (op_ != Op::land && op_ != Op::lor) return own_.percent(50);
    const bool decides = is_among_chosen(1) && own_.percent(50);
    return decides == (op_ == Op::lor);
  }

  std::int64_t signed_up_to(std::uint64_t bound) {
    const std::uint64_t bits = own_.next();
    const auto magnitude = static_cast<std::int64_t>(1 + ((bits >> 1) & (std::bit_floor(bound) - 1)));
    return (bits & 1) != 0 ? -magnitude : magnitude;
  }

  template <class T>
  T number() {
    if constexpr (std::is_floating_point_v<T>) {
      if (const std::optional<T> special = has_extremes_ ? extreme<T>() : std::nullopt) return *special;
    }
    constexpr int digits = std::min(std::numeric_limits<T>::digits, 62);
    constexpr std::uint64_t exact_limit = (std::uint64_t{1} << digits) - 1;
    if (op_ == Op::prod) {
      if constexpr (std::is_unsigned_v<T>) return static_cast<T>(own_.next() | 1);
      // 7 < 2^3, so that many factors fit.
      return static_cast<T>(is_among_chosen(digits / 3) ? own_.pick({2, 3, 5, 7, -2, -3, -5, -7})
                                                        : own_.pick({-1, -1, -1, 1}));
    }
    if (op_ == Op::sum && !std::is_unsigned_v<T> && !rounding_) {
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

  // The ranks agree on each element's sort, so that no sum or product is a NaN.
  template <class T>
  [[gnu::always_inline]] std::optional<T> extreme() {
    const T sign = common_.percent(50) ? -1 : 1;
    const bool is_alone = is_among_chosen(1);
    switch (common_.below(4)) {
      case 0:
        return sign * std::numeric_limits<T>::infinity();
      case 1:
        return is_alone ? sign * std::numeric_limits<T>::infinity() : static_cast<T>(own_.between(1, 2));
      case 2:
        return own_.percent(50) ? sign * 0 : -T{};
      default:
        return std::nullopt;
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
  [[gnu::always_inline]] T term_that_rounds() {
    constexpr int few_ranks = 16;
    if (std::exchange(has_made_a_term_, true) || ranks_ < 3 || ranks_ > few_ranks) return random_term<T>(own_);
    std::vector<T> terms(static_cast<std::size_t>(ranks_));
    const auto sum_from = [&](int first) {
      return std::accumulate(terms.begin(), terms.begin() + first,
                             std::accumulate(terms.begin() + first, terms.end(), T{}));
    };
    while (sum_from(0) == sum_from(1) || sum_from(0) == sum_from(2) || sum_from(1) == sum_from(2))
      std::ranges::generate(terms, [&] { return random_term<T>(common_); });
    return terms[rank_];
  }

  [[gnu::always_inline]] std::uint64_t integer_bits(std::size_t width) {
    if (is_logical_op(op_)) {
      // Any bit means true, so that a bitwise or a narrowed op shows.
      const int bit = own_.below(width);
      return truth() ? std::uint64_t{1} << bit : 0;
    }
    std::uint64_t bits = own_.next();
    if (op_ != Op::band && op_ != Op::bor) return bits;
    // About one rank sets each bit.
    for (int share = 2; share < ranks_ + 1; share *= 2) bits &= own_.next();
    return op_ == Op::bor ? bits : ~bits;
  }

  bool reduces_;
  Op op_;  // max for data that is only copied, since any value suits that
  bool rounding_;
  bool has_extremes_;
  int ranks_;
  int rank_;
  bool has_made_a_term_ = false;
  Random own_;
  Random common_;  // the same sequence on every rank
};

}  // namespace

Reference::Reference(const Call& call, const CommShape& shape, std::uint64_t seed, std::optional<int> only_rank)
    : call_(call), pattern_(call.operation->pattern(shape, call.root)), first_blocks_{0}, offsets_{0} {
  const int ranks = shape.ranks;
  if (only_rank)
    std::erase_if(pattern_.bundles, [&](const EdgeBundle& bundle) { return !bundle.receivers.contains(*only_rank); });
  for (int rank = 0; rank < ranks; ++rank) {
    const auto sends = [&](const EdgeBundle& bundle) { return bundle.senders.contains(rank); };
    const bool matters = only_rank.value_or(rank) == rank || std::ranges::any_of(pattern_.bundles, sends);
    for (const std::int64_t size : input_sizes(call, shape, rank))
      offsets_.push_back(offsets_.back() + (matters ? size : 0));
    first_blocks_.push_back(offsets_.size() - 1);
  }
  // One byte more, so that even empty data has an address.
  inputs_.resize(offsets_.back() + 1);
  for (int rank = 0; rank < ranks; ++rank) {
    // Less data is a prefix of more, which helps shrinking.
    InputWriter writer(call, ranks, rank, seed);
    std::byte* const data = inputs_.data() + offset_of(rank, 0);
    call.type.map().for_each_packed_run(bytes_of(rank), [&](const ScalarRun& run) {
      writer.write(*run.scalar, {data + run.offset, data + run.offset + run.bytes()});
    });
  }
  if (call.operation->reduces()) fold_inputs(ranks);
}

std::int64_t Reference::offset_of(int rank, int block) const {
  return offsets_[first_blocks_[rank] + static_cast<std::size_t>(block)];
}

void Reference::fold_inputs(int ranks) {
  std::int64_t all_bytes = 1;
  for (const EdgeBundle& bundle : pattern_.bundles) all_bytes += bytes_of(bundle.senders.first);
  folded_.resize(all_bytes);
  results_.assign(static_cast<std::size_t>(ranks), -1);
  RankRange done;
  for (std::byte* total = folded_.data(); const EdgeBundle& bundle : pattern_.bundles) {
    const std::int64_t bytes = bytes_of(bundle.senders.first);
    // Each result of a scan goes on from the one before.
    const RankRange senders = bundle.senders;
    const bool goes_on = done.end > done.first && done.first == senders.first && done.end <= senders.end;
    std::copy_n(goes_on ? total - bytes : input(senders.first, 0), bytes, total);
    for (int sender = goes_on ? done.end : senders.first + 1; sender < senders.end; ++sender) {
      call_.type.map().for_each_packed_run(bytes, [&](const ScalarRun& run) {
        fold(call_.op, *run.scalar, total + run.offset, input(sender, 0) + run.offset, total + run.offset, run.count);
      });
    }
    for (int rank = bundle.receivers.first; rank < bundle.receivers.end; ++rank) {
      const int block = pattern_.edge(bundle, senders.first, rank).send_block;
      results_[rank] = total - folded_.data() + offset_of(senders.first, block) - offset_of(senders.first, 0);
    }
    done = senders;
    total += bytes;
  }
}

const std::byte* Reference::input(int rank, int block) const {
  return inputs_.data() + offset_of(rank, call_.displs == Displacements::overlapping ? 0 : block);
}

const std::byte* Reference::expected(int rank, int block) const {
  if (call_.operation->reduces()) {
    const std::int64_t result = results_[rank];
    return result < 0 ? nullptr : folded_.data() + result;
  }
  for (const EdgeBundle& bundle : pattern_.bundles) {
    const int sender = bundle.senders.first + block - bundle.first_receive_block;
    if (bundle.receivers.contains(rank) && bundle.senders.contains(sender))
      return input(sender, pattern_.edge(bundle, sender, rank).send_block);
  }
  return nullptr;
}

std::uint64_t data_seed(const Case& c, std::int64_t call_index) {
  // Counted from the case's own call, so that dropping an earlier one leaves its data as it was.
  return Random({static_cast<std::uint64_t>(c.data), static_cast<std::uint64_t>(call_index - std::ssize(c.after))})
      .next();
}

}  // namespace collcheck
