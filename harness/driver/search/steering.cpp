// Guesses at the change of a case that would make a comparison come out equal.

#include "common/keys/edits.hpp"
#include "common/model/layout.hpp"
#include "driver/search/searches.hpp"

namespace collcheck {
namespace {

constexpr int most_steered_ranks = 520;
constexpr int most_steered_rounds = 70'000;
constexpr std::int64_t most_steered_bytes = (std::int64_t{64} << 20) + 64;

// Values for a number that is `current` now, which would turn `seen` into `wanted`, or into one more for an inequality.
std::set<int> solutions(std::int64_t current, const Comparison& comparison, std::int64_t low, std::int64_t high) {
  const auto& [site, seen, wanted] = comparison;
  std::vector<std::int64_t> guesses = {current + wanted - seen};
  if (seen > 0 && current > 0 && (seen % current == 0 || current * wanted % seen == 0))
    append(guesses, {current * wanted / seen, current * wanted / seen + 1});
  std::set<int> values;
  for (const std::int64_t guess : guesses) {
    if (guess >= low && guess <= high && guess != current) values.insert(static_cast<int>(guess));
  }
  return values;
}

// New ranks repeat the layout on new nodes, or with `same_node` join the last node.
Case with_rank_count(const Case& c, int ranks, bool same_node) {
  std::vector<int> nodes;
  for (int rank = 0; rank < ranks; ++rank) {
    const int old = c.comm_size();
    nodes.push_back(rank >= old && same_node ? nodes.back() : rank / old * c.world_size() + c.node_of(rank % old));
  }
  return with_nodes(c, nodes);
}

void steer_world(const Case& c, const Comparison& comparison, std::vector<Case>& cases) {
  for (const int ranks : solutions(c.comm_size(), comparison, 1, most_steered_ranks)) {
    for (const bool same_node : {false, true}) cases.push_back(with_rank_count(c, ranks, same_node));
  }
  if (comparison.wanted >= most_steered_ranks) return;
  // It may be a root or a rank, or the number of nodes, or of ranks on one.
  const auto wanted = static_cast<int>(comparison.wanted);
  const Case roomy = wanted < c.comm_size() ? c : with_rank_count(c, wanted + 1, false);
  cases.push_back(roomy);
  if (c.call.operation->has_root()) cases.emplace_back(roomy).call.root = wanted;
  std::vector<int> dealt;
  std::vector<int> blocks;
  for (int rank = 0; rank < roomy.world_size(); ++rank) {
    dealt.push_back(rank % wanted);
    blocks.push_back(rank / wanted);
  }
  append(cases, {with_nodes(roomy, dealt), with_nodes(roomy, blocks)});
}

void steer_data(const Case& c, const Comparison& comparison, std::vector<Case>& cases) {
  const std::int64_t most = most_steered_bytes / std::max<std::int64_t>(1, c.call.type.map().size());
  for (const int count : solutions(c.call.largest_count(), comparison, 0, most))
    cases.emplace_back(c).call = with_count(c.call, count);
  // The type's size may not divide the bytes that are wanted, or may itself be what is compared.
  const std::int64_t bytes = c.call.largest_count() * c.call.type.map().size();
  for (const char* name : {"int", "signed_char", "short", "double", "long_double"}) {
    const Datatype type(scalar_named(name));
    const std::int64_t size = type.map().size();
    if (size == comparison.wanted) cases.emplace_back(c).call = with_type(c.call, type);
    const std::int64_t wanted_bytes =
        comparison.seen == 0 ? comparison.wanted : bytes * comparison.wanted / comparison.seen;
    if (size > static_cast<std::int64_t>(sizeof(int)) || size == 2 || wanted_bytes % size != 0 ||
        wanted_bytes / size > most)
      continue;
    if (bytes == 0 || comparison.seen % bytes == 0)
      cases.emplace_back(c).call = with_count(with_type(c.call, type), static_cast<int>(wanted_bytes / size));
  }
}

// A large guess keeps what it has changed, and has as little as can be of the rest.
Case lightened(Case guess, const Case& before) {
  constexpr int few_ranks = 3;
  guess.after.clear();
  guess.calls = guess.comms = 1;
  if (guess.comm_size() == before.comm_size()) return with_ranks(guess, [](int rank) { return rank < few_ranks; });
  if (guess.call.operation->moves_data()) guess.call = with_count(guess.call, std::min(guess.call.largest_count(), 1));
  return guess;
}

}  // namespace

std::vector<Case> steer_towards(const Case& c, const Comparison& comparison) {
  std::vector<Case> cases;
  if (c.call.operation->moves_data()) steer_data(c, comparison, cases);
  steer_world(c, comparison, cases);
  // A counter of calls, kept in a static. Only after several calls does it stand out from other small numbers.
  constexpr int few = 8;
  const bool may_count = c.calls > 1 && std::abs(comparison.seen - c.calls) <= 1;
  if (may_count && comparison.wanted < most_steered_rounds && c.comm_size() <= few &&
      c.call.largest_count() <= few * few) {
    cases.emplace_back(c).rounds = static_cast<int>(comparison.wanted) + 2;
    cases.back().calls = 1;
  }
  for (Case& guess : cases) {
    if (!is_valid(guess) || is_heavy(guess)) guess = lightened(guess, c);
  }
  return cases;
}

}  // namespace collcheck
