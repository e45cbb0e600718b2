// Whose blocks go where, and how long they are.
#include <bit>

#include "common/keys/rows.hpp"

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
  return with_each(c, &Call::root, std::set{0, 1, c.comm_size() / 2, c.comm_size() - 1});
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

int random_count(Random& random, const Call& call, int ranks, int most) {
  const int share = random.below(100);
  if (share < 6) return 0;
  if (share < 16) return 1;
  if (share < 26) return random.between(1, ranks);
  if (share < 42) {
    const int multiple = ranks * random.pick({1, 1, 2, 3, 8});
    return multiple + random.pick({-1, 0, 0, 1});
  }
  if (share < 58) return random.between(2, 4 * ranks + 8);
  if (share < 68) return random.between(2, 300);
  return threshold_count(random, call, ranks, most);
}

// Now and then, on a real library, a count at the largest threshold that the case can afford.
std::optional<int> large_count(Draw& draw, const Case& c) {
  const Call& call = c.call;
  const std::int64_t size = call.type.map().size();
  // Each real rank works out every rank's input for itself, which is most of a large case's cost.
  const bool has_one_input = call.operation->send.who == Who::root && call.operation->send.holds == Holds::one;
  const int percent = draw.is_wide(c) ? (has_one_input ? 50 : 15) : is_chosen_by_library(c.target) ? 3 : 0;
  if (!draw.engine.has_whole_mpi || draw.bounds || size == 0 || !draw.percent(percent)) return std::nullopt;
  constexpr int sample = 64;
  const std::int64_t budget = std::int64_t{has_one_input ? 256 : 48} << 20;
  const std::int64_t element = buffer_bytes(with_count(call, sample), c.shape()) / sample + 1;
  const std::int64_t most = budget / element / (c.calls + std::ssize(c.after));
  const auto top = static_cast<std::int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(std::min(most * size, std::int64_t{1} << largest_block_log2))));
  const auto threshold = static_cast<int>(((top >> draw.pick({0, 0, 0, 0, 0, 1, 2})) + size - 1) / size);
  return std::max(1, threshold + draw.pick({-1, 0, 1, 1, 1, draw.between(0, threshold / 2)}));
}

int draw_count(Draw& draw, const Case& c) {
  if (!c.call.counts.empty()) return c.call.count;
  const int within_segments = count_within_segments(c, most_drawn_segments);
  if (const std::optional<int> large = large_count(draw, c); large && *large <= within_segments) return *large;
  const int most =
      std::min(within_segments, affordable_count(c.call, c.shape(), c.calls + static_cast<int>(c.after.size())));
  Bounds bounds = draw.bounds.value_or(Bounds{0, most});
  bounds.high = std::clamp(most, bounds.low, bounds.high);
  const int count = random_count(draw, c.call, c.comm_size(), bounds.high);
  return bounds.contains(count) ? count : draw.between(bounds.low, bounds.high);
}

// 1 is the default, so it is simpler than 0.
Calls smaller_counts(const Call& call) {
  const int largest = call.largest_count();
  Calls calls;
  if (!call.counts.empty()) {
    calls = with_each(call, &Call::count, {1, call.counts.front(), largest});
    for (Call& even : calls) even.counts.clear();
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

// Of the counts that the call really uses: a list may be longer than it needs.
CaseTest any_count(bool (*test)(int count, int first, int ranks)) {
  return [=](const Case& c) {
    const Collective& collective = *c.call.operation.collective;
    const int ranks = c.comm_size();
    const bool by_pair = collective.send.holds == Holds::each && collective.receive.holds == Holds::each;
    std::vector<int> used = c.call.counts.empty() ? std::vector{c.call.count} : c.call.counts;
    if (!by_pair || !collective.is_neighbourhood())
      used.resize(std::min(used.size(), static_cast<std::size_t>(by_pair ? ranks * ranks : ranks)));
    return collective.moves_data() && std::ranges::any_of(used, [&](int count) { return test(count, used[0], ranks); });
  };
}

std::int64_t block_bytes(const Case& c) { return c.call.largest_count() * c.call.type.map().size(); }
std::int64_t block_elements(const Case& c) { return c.call.largest_count(); }

void take_counts(Case& c, const Case& donor) {
  std::tie(c.call.count, c.call.counts) = std::tie(donor.call.count, donor.call.counts);
}

std::vector<int> parse_counts(std::string_view text) { return parse_list(text, "a count", limits::count); }

// They take the place of the count that was drawn, and are at most as large.
void draw_counts(Draw& draw, Case& c) {
  Call& call = c.call;
  const int least = draw.least_count();
  if (call.count == least || draw.percent(20)) return;
  const int most = std::exchange(call.count, 1);
  const int ranks = c.comm_size();
  const bool by_pair = call.operation->send.holds == call.operation->receive.holds;
  const int pairs = call.operation->is_neighbourhood() ? std::max(1, static_cast<int>(c.topology.edges(ranks).size()))
                                                       : ranks * ranks;
  call.counts.resize(by_pair ? std::min(pairs, longest_count_list) : ranks);
  const int zeros = draw.pick({0, 20, 20, 70});
  for (int& each : call.counts)
    each = draw.percent(zeros) ? least : draw.percent(30) ? most : draw.between(least, most);
}

Cases unequal_counts(Case c) {
  if (!c.call.counts.empty()) return {};
  c.call.counts = {c.call.count, c.call.count + 1};
  c.call.count = 1;
  return {c};
}

Calls plainer_displacements(const Call& call) {
  Calls calls;
  if (call.displs != Displacements::packed) calls.emplace_back(call).displs = Displacements::packed;
  if (call.displs >= Displacements::shuffled) calls.emplace_back(call).displs = Displacements::gaps;
  return calls;
}

}  // namespace

void add_block_keys(Rows& rows) {
  rows.number("root", "a rank of the communicator", &Call::root, 0, limits::ranks)
      .only_for([](const TargetName& target) { return target.operation->has_root(); })
      .drawn(DrawStage::arguments, [](Draw& draw, Case& c) { c.call.root = draw.rank(c); })
      .shrunk(ShrinkStage::flags, lower_roots)
      .tried_near(other_roots)
      .grafted([](Case& c, const Case& donor) { c.call.root = donor.call.root % c.comm_size(); })
      .flag(440, "nonzero_root", "a root other than 0", "root=0");

  // That some data must move goes without saying, and in a byte or two a wrong result may be right by chance.
  // A bound of a few elements would not hold for a narrower type, so it is left to the count.
  constexpr int negligible_bytes = 63;
  rows.number("count", "elements a block", &Call::count, 0, limits::count)
      .only_for(has_data)
      .ranged([](const Case& c) { return c.call.counts.empty() ? std::vector{c.call.count} : c.call.counts; })
      .drawn(DrawStage::amounts, [](Draw& draw, Case& c) { c.call.count = draw_count(draw, c); })
      .shrunk(ShrinkStage::counts, smaller_counts)
      .tried_near(other_counts)
      .grafted(take_counts)
      .flag(150, "zero_count", "a count of 0", "no count of 0",
            any_count([](int count, int, int) { return count == 0; }))
      .flag(510, "count_below_ranks", "a count below the rank count", "a count of at least the rank count",
            any_count([](int count, int, int ranks) { return count < ranks; }))
      .flag(520, "count_indivisible", "a count that the ranks do not divide", "a count that the ranks divide",
            any_count([](int count, int, int ranks) { return count % ranks != 0; }))
      .amount(530, "bytes", "byte", block_bytes, " a block", negligible_bytes)
      .amount(540, "count", "element", block_elements, " a block");

  rows.member("counts", "instead of count, one for each rank: 2,0,1", &Call::counts, parse_counts, print_list)
      .only_for([](const TargetName& target) { return target.operation->is_ragged(); })
      .drawn(DrawStage::amounts, draw_counts)
      .tried_near(unequal_counts)
      .flag(160, "ragged", "unequal counts", "equal counts",
            any_count([](int count, int first, int) { return count != first; }));

  rows.choice("displs", "packed, gaps, reversed, shuffled, negative or overlapping", &Call::displs,
              {"packed", "gaps", "reversed", "shuffled", "negative", "overlapping"})
      .only_for([](const TargetName& target) { return target.operation->has_displacements(); })
      .drawn(DrawStage::arguments, [](Draw& draw, Case& c) { c.call.displs = Displacements{draw.below(4)}; })
      .shrunk(ShrinkStage::flags, plainer_displacements)
      .tried_as({"gaps", "reversed"})
      .grafted_as_it_is()
      .flag(170, "displaced", "displacements with gaps or out of order", "packed displacements")
      .flag(175, "negative_displs", "negative displacements", "no negative displacements",
            member_is(&Call::displs, Displacements::negative))
      .flag(176, "overlapping_blocks", "send blocks that overlap", "no send blocks that overlap",
            member_is(&Call::displs, Displacements::overlapping));
}

}  // namespace collcheck
