// The origins of a wrong value, from the value alone: of all the usual ways to go wrong, the one that gives it.
#include <cmath>

#include "common/basics/ranges.hpp"
#include "common/reference/reference.hpp"
#include "driver/explain/explain.hpp"

namespace collcheck {
namespace {

using Value = std::vector<std::byte>;

// The data of one run.
class Sample {
 public:
  Sample(const ResultPlace& place, int data) : place_(place), scalar_(*place.spot().scalar), case_(place.c()) {
    case_.data = data;
  }

  [[nodiscard]] const Case& c() const { return case_; }

  Value value_of(const Origins& origins, std::optional<Op> other_op = {}) {
    Value total = value_at(origins.front());
    for (auto next = origins.begin() + 1; next != origins.end(); ++next)
      fold(other_op.value_or(place_.call().op), scalar_, total.data(), value_at(*next).data(), total.data(), 1);
    return total;
  }

  bool gives(const Origins& origins, const Value& value) {
    const Likeness likeness = origins.size() == 1 ? Likeness::bits : likeness_of_results(place_.call());
    return first_difference(scalar_, likeness, case_.comm_size(), value_of(origins).data(), value.data(), 1) < 0;
  }

 private:
  Value value_at(const Origin& origin) {
    const Reference& reference =
        references_.try_emplace(origin.call, call_at(case_, origin.call), case_.shape(), data_seed(case_, origin.call))
            .first->second;
    const bool is_input = origin.type == Origin::Type::input;
    const std::byte* first =
        (is_input ? reference.input(origin.rank, origin.block) : reference.expected(origin.rank, origin.block)) +
        origin.offset;
    Value value(first, first + scalar_.size);
    // RankBuffers::fill puts the opposite of the result into the receive buffer.
    if (!is_input) std::transform(value.begin(), value.end(), value.begin(), [](std::byte each) { return ~each; });
    return value;
  }

  const ResultPlace& place_;
  const Scalar& scalar_;
  Case case_;
  std::map<std::int64_t, Reference> references_;
};

// A low estimate of the random bits in an input, by which to tell how likely a match by chance is.
int random_bits(const ResultPlace& place) {
  const Scalar& scalar = *place.spot().scalar;
  const int bits = std::min(8 * scalar.fields.front().value_bytes, 64);
  const Op op = place.call().operation->reduces() ? place.call().op : Op::user;
  if (scalar.group == TypeGroup::logical || is_logical_op(op)) return 0;
  if (op == Op::prod && scalar.fields.front().representation != Representation::unsigned_integer) return 1;
  if (scalar.group == TypeGroup::pair) return 12;
  return op == Op::band || op == Op::bor || place.call().rounding ? bits / 4 : bits * 5 / 8;
}

// Other inputs, among which that operand is not the maximum, or not the minimum.
int seed_where_it_loses(const ResultPlace& place, const Origin& operand, Op selection) {
  constexpr int most_tries = 24;
  const bool is_pair = place.spot().scalar->group == TypeGroup::pair;
  const Op op = !is_pair ? selection : selection == Op::max ? Op::maxloc : Op::minloc;
  const Origin& rival = operand == place.due().front() ? place.due().back() : place.due().front();
  for (int tried = 1;; ++tried) {
    Sample sample(place, place.c().data ^ (tried << 3));
    if (tried == most_tries || sample.value_of({operand, rival}, op) != sample.value_of({operand}))
      return sample.c().data;
  }
}

// The ways to go wrong, each as the origins that it leads to.
class Ways {
 public:
  Ways(const ResultPlace& place, std::function<void(const Origins&)> visit)
      : place_(place), due_(place.due()), visit_(std::move(visit)) {}

  void visit_all() {
    visit_({place_.before_the_call()});
    const std::int64_t own_call = place_.former().call;
    // The first call fills a cache, and the latest ones leave data behind.
    for (const std::int64_t call : std::set<std::int64_t>{0, own_call - 2, own_call - 1, own_call}) {
      if (call >= 0) visit_other_places(call);
    }
    if (!place_.call().operation->reduces() || place_.op_selects()) return;
    visit_other_amounts();
    if (place_.call().op == Op::user_noncommutative) visit_other_orders();
  }

 private:
  static constexpr std::size_t few_ranks = 6;

  // Those near the place itself, and those at the ends of a block.
  [[nodiscard]] std::set<std::int64_t> offsets_in(std::int64_t bytes) const {
    const std::int64_t size = place_.spot().scalar->size;
    constexpr std::int64_t reach = 8;
    std::set<std::int64_t> offsets;
    for (const std::int64_t centre : {std::int64_t{0}, place_.former().offset, bytes}) {
      for (std::int64_t offset = centre - reach * size; offset <= centre + reach * size; offset += size) {
        if (offset >= 0 && offset + size <= bytes) offsets.insert(offset);
      }
    }
    return offsets;
  }

  void visit_other_places(std::int64_t index) {
    const Call& call = call_at(place_.c(), index);
    const int ranks = place_.c().comm_size();
    const bool folds_alike = call.operation->reduces() && call == place_.call();
    for (int rank = 0; rank < ranks && call.operation->moves_data(); ++rank) {
      const std::vector<std::int64_t> sizes = input_sizes(call, place_.c().shape(), rank);
      for (int block = 0; block < std::ssize(sizes); ++block) {
        for (const std::int64_t offset : offsets_in(sizes[block])) {
          const Origin other{Origin::Type::input, index, rank, block, offset};
          const bool is_operand = folds_alike && contains(due_, other);
          // That one operand has won says nothing of the others.
          if (!is_operand || !place_.op_selects()) visit_({other});
          // Those ways take the operands to come from rank 0 on.
          if (folds_alike && !is_operand && !place_.c().intercomm) visit_folds_with(other);
        }
      }
    }
  }

  // In place of its rank's operand; in place of all but one; and the whole of a result, or of a prefix, there.
  void visit_folds_with(const Origin& other) {
    Origins prefix(other.rank + 1, other);
    for (int rank = 0; rank < other.rank; ++rank) prefix[rank].rank = rank;
    visit_(prefix);
    if (other.rank >= std::ssize(due_) || place_.op_selects()) return;
    Origins mixed = due_;
    mixed[other.rank] = other;
    visit_(mixed);
    for (Origin& each : mixed) each = {other.type, other.call, each.rank, other.block, other.offset};
    mixed[other.rank] = due_[other.rank];
    visit_(mixed);
  }

  void visit_amounts(const std::vector<int>& amounts) {
    Origins origins;
    for (std::size_t index = 0; index < due_.size(); ++index)
      origins.insert(origins.end(), amounts[index], due_[index]);
    if (!origins.empty()) visit_(origins);
  }

  // Among few ranks, each operand may be there up to twice; among more, one stretch of them is lost or doubled.
  void visit_other_amounts() {
    const bool is_idempotent = place_.call().op == Op::band || place_.call().op == Op::bor;
    const int most = is_idempotent ? 1 : 2;
    std::vector<int> amounts(due_.size());
    for (auto digit = amounts.begin(); due_.size() <= few_ranks && digit != amounts.end();) {
      visit_amounts(amounts);
      for (digit = amounts.begin(); digit != amounts.end() && ++*digit > most; ++digit) *digit = 0;
    }
    for (auto first = amounts.begin(); due_.size() > few_ranks && first != amounts.end(); ++first) {
      for (int amount = 0; amount <= most; amount += 2) {
        std::ranges::fill(amounts, 1);
        for (auto last = first; last != amounts.end(); ++last) {
          *last = amount;
          visit_amounts(amounts);
        }
      }
    }
  }

  // Among many ranks: rotations, both ways round, and one rank moved to either end.
  void visit_other_orders() {
    Origins order = due_;
    while (due_.size() <= few_ranks && std::next_permutation(order.begin(), order.end())) visit_(order);
    for (std::ptrdiff_t turn = 0; due_.size() > few_ranks && turn < std::ssize(due_); ++turn) {
      std::rotate_copy(due_.begin(), due_.begin() + turn, due_.end(), order.begin());
      visit_(order);
      visit_({order.rbegin(), order.rend()});
      order = due_;
      std::rotate(order.begin(), order.begin() + turn, order.begin() + turn + 1);
      visit_(order);
      std::rotate(order.begin(), order.begin() + 1, order.end());
      visit_(order);
    }
  }

  const ResultPlace& place_;
  const Origins& due_;
  std::function<void(const Origins&)> visit_;
};

}  // namespace

std::vector<std::byte> value_from(const ResultPlace& place, const Origins& origins) {
  return Sample(place, place.c().data).value_of(origins);
}

std::optional<Origins> origins_by_values(const ResultPlace& place, const std::vector<std::byte>& found,
                                         const ValueInRun& value_in) {
  constexpr int most_further_runs = 4;
  constexpr double spare_bits = 12;
  const int bits_a_run = random_bits(place);
  if (bits_a_run == 0) return std::nullopt;
  double tried = 0;
  std::set<Origins> fitting;
  Sample first(place, place.c().data);
  Ways(place, [&](const Origins& origins) {
    ++tried;
    if (first.gives(origins, found)) fitting.insert(origins);
  }).visit_all();

  int bits = bits_a_run;
  const auto is_decided = [&] {
    if (fitting.size() != 1) return false;
    // However few the values of an op, a wide one's opposite is none of them.
    const bool is_opposite = fitting.begin()->front().type == Origin::Type::former && found.size() >= 4;
    return is_opposite || bits >= std::log2(tried) + spare_bits;
  };
  // A maximum or minimum in place of the op also gives one operand, but not where that one is neither.
  const Origin lone = fitting.size() == 1 && fitting.begin()->size() == 1 ? fitting.begin()->front() : Origin();
  const bool may_be_selected = place.due().size() > 1 && contains(place.due(), lone);
  for (int run = 0; run < most_further_runs && !fitting.empty(); ++run) {
    const bool tests_selection = may_be_selected && run < 2;
    if (!tests_selection && is_decided()) break;
    Sample sample(place, tests_selection ? seed_where_it_loses(place, lone, run == 0 ? Op::max : Op::min)
                                         : place.c().data ^ (run + 1));
    const std::optional<Value> value = value_in(sample.c());
    if (!value && tests_selection) return std::nullopt;
    if (!value) continue;
    if (!value->empty()) bits += bits_a_run;
    const Value seen = value->empty() ? sample.value_of(place.due()) : *value;
    std::erase_if(fitting, [&](const Origins& origins) { return !sample.gives(origins, seen); });
  }
  return is_decided() ? std::optional(*fitting.begin()) : std::nullopt;
}

}  // namespace collcheck
