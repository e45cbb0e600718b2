// Whose blocks go where, and how long they are.
#include <algorithm>
#include <bit>
#include <set>

#include "common/keys/real_draws.hpp"
#include "common/keys/rows.hpp"
#include "common/model/layout.hpp"

namespace collcheck {
namespace {

constexpr int longest_count_list = 23;  // a prime, so that it falls differently on each row of an alltoallv

Calls lower_roots(const Call& call) {
  Calls calls;
  for (const int root : std::set{0, 1, 2, call.root - 1}) {
    if (root >= 0 && root < call.root) calls.emplace_back(call).root = root;
  }
  return calls;
}

Cases other_roots(const Case& c) {
  Cases cases;
  for (const int root : std::set{0, 1, c.comm_size() / 2, c.comm_size() - 1}) cases.emplace_back(c).call.root = root;
  return cases;
}

Key root_key() {
  return {.name = "root",
          .help = "a rank of the communicator",
          .applies = [](const TargetName& target) { return target.operation->has_root(); },
          .syntax = number_syntax("root", &Call::root, 0, limits::ranks),
          .draw = {DrawStage::arguments, [](Draw& draw, Case& c) { c.call.root = draw.rank(c); }},
          .shrink = for_each_call(ShrinkStage::flags, lower_roots),
          .neighbours = other_roots,
          .graft = [](Case& c, const Case& donor) { c.call.root = donor.call.root % c.comm_size(); },
          .traits = {flag_trait(440, "nonzero_root", "a root other than 0", "root=0",
                                [](const Case& c) { return c.call.root != 0; })}};
}

// On or beside a power-of-two number of bytes, of a block or of all blocks: there selectors switch and segments split.
int threshold_count(Random& random, const Call& call, int ranks, int most) {
  const std::int64_t size = std::max<std::int64_t>(1, call.type.map().size()) * (random.percent(20) ? ranks : 1);
  const int top =
      std::clamp(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(most * size))) - 1, 0, largest_block_log2);
  const int lowest = std::min(top, 5);
  const int highest = random.percent(45) ? top : std::min(top, 14);
  const std::int64_t bytes = std::int64_t{1} << random.between(lowest, highest);
  const auto count = static_cast<int>(bytes / size);
  if (random.percent(25)) return count + random.between(0, count);
  return count + random.pick({-1, 0, 0, 1, 1});
}

int random_count(Random& random, const Call& call, int ranks, Bounds bounds) {
  const int share = random.below(100);
  int count = 0;
  if (share < 6) {
    count = 0;
  } else if (share < 16) {
    count = 1;
  } else if (share < 26) {
    count = random.between(1, ranks);
  } else if (share < 42) {
    count = ranks * random.pick({1, 1, 2, 3, 8});
    count += random.pick({-1, 0, 0, 1});
  } else if (share < 58) {
    count = random.between(2, 4 * ranks + 8);
  } else if (share < 68) {
    count = random.between(2, 300);
  } else {
    count = threshold_count(random, call, ranks, bounds.high);
  }
  return bounds.contains(count) ? count : random.between(bounds.low, bounds.high);
}

void draw_count(Draw& draw, Case& c) {
  if (!c.call.counts.empty()) return;
  const int within_segments = count_within_segments(c, most_drawn_segments);
  if (const std::optional<int> large = draw_large_count(draw, c); large && *large <= within_segments) {
    c.call.count = *large;
    return;
  }
  const int most =
      std::min(within_segments, affordable_count(c.call, c.shape(), c.calls + static_cast<int>(c.after.size())));
  Bounds bounds = draw.bounds.value_or(Bounds{0, most});
  bounds.high = std::clamp(most, bounds.low, bounds.high);
  c.call.count = random_count(draw.random, c.call, c.comm_size(), bounds);
}

// 1 is the default, so it is simpler than 0.
Calls smaller_counts(const Call& call) {
  const int largest = call.largest_count();
  Calls calls;
  if (!call.counts.empty()) {
    for (const int count : {1, call.counts.front(), largest}) {
      calls.emplace_back(call).counts.clear();
      calls.back().count = count;
    }
    for (const std::size_t length : {std::size_t{2}, std::size_t{3}, call.counts.size() - 1}) {
      if (length > 1 && length < call.counts.size()) calls.emplace_back(call).counts.resize(length);
    }
  } else if (largest == 0) {
    calls.push_back(with_count(call, 1));
  }
  for (const int count : {1, 0, 2, 3, 4, 5, 8, 9, 17, 129, 1025, 4097, 16385, 65537}) {
    if (count < largest && (count > 0 || largest > 1)) calls.push_back(with_count(call, count));
  }
  for (std::size_t index = 0; index < std::min<std::size_t>(call.counts.size(), 9); ++index) {
    if (call.counts[index] > 1) calls.emplace_back(call).counts[index] = 1;
  }
  return calls;
}

Cases other_counts(const Case& c) {
  const int ranks = c.comm_size();
  const int count = c.call.largest_count();
  const int most = std::max(count + 1, affordable_count(c.call, ranks, 4));
  Cases cases;
  for (const int other :
       std::set{count - 1, count + 1, 2 * count, 2 * count + 1, ranks, ranks + 1, 2 * ranks, 6 * ranks, 61, 1024}) {
    if (other >= 0 && other <= most) cases.emplace_back(c).call = with_count(c.call, other);
  }
  return cases;
}

// The counts that the call really uses: a list may be longer than it needs.
std::vector<int> used_counts(const Call& call, int ranks) {
  if (call.counts.empty()) return {call.count};
  const bool by_pair = call.operation->send.holds == Holds::each && call.operation->receive.holds == Holds::each;
  std::vector<int> used = call.counts;
  if (by_pair && call.operation->is_neighbourhood()) return used;
  used.resize(std::min(used.size(), static_cast<std::size_t>(by_pair ? ranks * ranks : ranks)));
  return used;
}

CaseTest any_count(bool (*test)(int count, int first, int ranks)) {
  return [=](const Case& c) {
    const std::vector<int> counts = used_counts(c.call, c.comm_size());
    return c.call.operation->moves_data() &&
           std::ranges::any_of(counts, [&](int count) { return test(count, counts.front(), c.comm_size()); });
  };
}

Key count_key() {
  Syntax syntax = number_syntax("count", &Call::count, 0, limits::count);
  syntax.numbers = [](const Case& c) { return c.call.counts.empty() ? std::vector{c.call.count} : c.call.counts; };
  // That some data must move goes without saying, and in a byte or two a wrong result may be right by chance.
  // A bound of a few elements would not hold for a narrower type, so it is left to the count.
  constexpr int negligible_bytes = 63;
  return {
      .name = "count",
      .help = "elements a block",
      .applies = has_data,
      .syntax = syntax,
      .draw = {DrawStage::amounts, draw_count},
      .shrink = for_each_call(ShrinkStage::counts, smaller_counts),
      .neighbours = other_counts,
      .graft =
          [](Case& c, const Case& donor) {
            std::tie(c.call.count, c.call.counts) = std::tie(donor.call.count, donor.call.counts);
          },
      .traits = {
          flag_trait(150, "zero_count", "a count of 0", "no count of 0",
                     any_count([](int count, int, int) { return count == 0; })),
          flag_trait(510, "count_below_ranks", "a count below the rank count", "a count of at least the rank count",
                     any_count([](int count, int, int ranks) { return count < ranks; })),
          flag_trait(520, "count_indivisible", "a count that the ranks do not divide", "a count that the ranks divide",
                     any_count([](int count, int, int ranks) { return count % ranks != 0; })),
          number_trait(
              530, "bytes", "byte", [](const Case& c) { return c.call.largest_count() * c.call.type.map().size(); },
              " a block", negligible_bytes),
          number_trait(
              540, "count", "element", [](const Case& c) { return c.call.largest_count(); }, " a block")}};
}

// They take the place of the count that was drawn, and are at most as large.
void draw_counts(Draw& draw, Case& c) {
  Call& call = c.call;
  Random& random = draw.random;
  const int least = draw.plan.settings.bounds("count").value_or(Bounds{}).low;
  if (call.count == least || random.percent(20)) return;
  const int most = std::exchange(call.count, 1);
  const int ranks = c.comm_size();
  const bool by_pair = call.operation->send.holds == call.operation->receive.holds;
  const int pairs = call.operation->is_neighbourhood() ? std::max(1, static_cast<int>(c.topology.edges(ranks).size()))
                                                       : ranks * ranks;
  call.counts.resize(static_cast<std::size_t>(by_pair ? std::min(pairs, longest_count_list) : ranks));
  const int zeros = random.pick({0, 20, 20, 70});
  for (int& each : call.counts)
    each = random.percent(zeros) ? least : random.percent(30) ? most : random.between(least, most);
}

Cases unequal_counts(const Case& c) {
  if (!c.call.counts.empty()) return {};
  Case ragged = c;
  ragged.call.counts = {c.call.count, c.call.count + 1};
  ragged.call.count = 1;
  return {ragged};
}

Key counts_key() {
  return {
      .name = "counts",
      .help = "instead of count, one for each rank: 2,0,1",
      .applies = [](const TargetName& target) { return target.operation->is_ragged(); },
      .syntax = member_syntax(
          &Call::counts, [](std::string_view text) { return parse_list(text, "a count", limits::count); }, print_list),
      .draw = {DrawStage::amounts, draw_counts},
      .neighbours = unequal_counts,
      .traits = {flag_trait(160, "ragged", "unequal counts", "equal counts",
                            any_count([](int count, int first, int) { return count != first; }))}};
}

Calls plainer_displacements(const Call& call) {
  Calls calls;
  if (call.displs != Displacements::packed) calls.emplace_back(call).displs = Displacements::packed;
  if (call.displs >= Displacements::shuffled) calls.emplace_back(call).displs = Displacements::gaps;
  return calls;
}

Key displs_key() {
  return {.name = "displs",
          .help = "packed, gaps, reversed, shuffled, negative or overlapping",
          .applies = [](const TargetName& target) { return target.operation->has_displacements(); },
          .syntax = choice_syntax("displs", &Call::displs,
                                  {"packed", "gaps", "reversed", "shuffled", "negative", "overlapping"}),
          .draw = {DrawStage::arguments,
                   [](Draw& draw, Case& c) { c.call.displs = static_cast<Displacements>(draw.random.below(4)); }},
          .shrink = for_each_call(ShrinkStage::flags, plainer_displacements),
          .alternatives = {"gaps", "reversed"},
          .graft = copying(&Call::displs),
          .traits = {flag_trait(170, "displaced", "displacements with gaps or out of order", "packed displacements",
                                [](const Case& c) { return c.call.displs != Displacements::packed; }),
                     flag_trait(175, "negative_displs", "negative displacements", "no negative displacements",
                                [](const Case& c) { return c.call.displs == Displacements::negative; }),
                     flag_trait(176, "overlapping_blocks", "send blocks that overlap", "no send blocks that overlap",
                                [](const Case& c) { return c.call.displs == Displacements::overlapping; })}};
}

}  // namespace

std::vector<Key> block_keys() { return {root_key(), count_key(), counts_key(), displs_key()}; }

}  // namespace collcheck
