// The ranks, their nodes and the communicator.
#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <set>

#include "common/keys/case_line.hpp"
#include "common/keys/random_world.hpp"
#include "common/keys/real_draws.hpp"
#include "common/keys/rows.hpp"

namespace collcheck {
namespace {

bool has_one_rank_a_node(const Case& c) {
  return std::ranges::all_of(c.nodes, [rank = 0](int node) mutable { return node == rank++; });
}

std::vector<int> one_rank_a_node(int ranks) {
  std::vector<int> nodes(static_cast<std::size_t>(ranks));
  std::iota(nodes.begin(), nodes.end(), 0);
  return nodes;
}

std::map<int, int> ranks_by_node(const Case& c) {
  std::map<int, int> ranks;
  for (const int node : c.comm_nodes()) ++ranks[node];
  return ranks;
}

int most_on_a_node(const Case& c) {
  int most = 0;
  for (const auto& [node, ranks] : ranks_by_node(c)) most = std::max(most, ranks);
  return most;
}

bool is_blocked(const Case& c) {
  std::vector<int> nodes = c.comm_nodes();
  return std::unique(nodes.begin(), nodes.end()) - nodes.begin() == std::ssize(ranks_by_node(c));
}

bool root_leads_node(const Case& c) {
  const std::vector<int> nodes = c.comm_nodes();
  return std::ranges::find(nodes, c.node_of(c.call.root)) - nodes.begin() == c.call.root;
}

bool is_power_of_two(std::int64_t number) { return std::has_single_bit(static_cast<std::uint64_t>(number)); }

// They leave room for the ranks that --set names.
Bounds bounds_on_ranks(const Settings& settings, const Case& c) {
  if (settings.has("nodes")) return {c.world_size(), c.world_size()};
  int fewest = c.fail ? c.fail->rank + 1 : 1;
  if (const auto root = settings.bounds("root"); root && c.call.operation->has_root())
    fewest = std::max(fewest, root->low + 1);
  if (const auto late = settings.bounds("late")) fewest = std::max(fewest, late->low + 1);
  for (const int member : c.members) fewest = std::max(fewest, member + 1);
  const Bounds bounds =
      settings.bounds("ranks").value_or(Bounds{fewest, std::max(fewest, settings.engine_of(c.target).usual_ranks)});
  return {std::min(std::max(bounds.low, fewest), bounds.high), bounds.high};
}

Cases fewer_ranks(const Case& c) {
  const int ranks = c.comm_size();
  Cases cases;
  for (const int kept : std::set{1, 2, 3, 4, 5, 6, 8, ranks / 2, ranks / 2 + 1, ranks * 3 / 4, ranks - 2, ranks - 1}) {
    if (kept < 1 || kept >= ranks) continue;
    cases.push_back(with_ranks(c, [&](int rank) { return rank < kept; }));
    cases.push_back(with_ranks(c, [&](int rank) { return rank >= ranks - kept; }));
    // The same amount of data in all, or the same share for each rank.
    for (const int count : {c.call.largest_count() * kept / ranks, c.call.largest_count() * ranks / kept}) {
      if (!c.call.operation->moves_data() || count < 2 || kept > 4) continue;
      cases.push_back(with_ranks(c, [&](int rank) { return rank < kept; }));
      cases.back().call = with_count(cases.back().call, count);
    }
  }
  const std::vector<int> nodes = c.comm_nodes();
  const auto place_on_node = [&](int rank) { return std::count(nodes.begin(), nodes.begin() + rank, c.node_of(rank)); };
  for (const int most : {1, 2, 3}) cases.push_back(with_ranks(c, [&](int rank) { return place_on_node(rank) < most; }));
  constexpr int most_tried_singly = 16;
  for (int gone = std::min(ranks, most_tried_singly) - 1; gone >= 0; --gone) {
    if (place_on_node(gone) == 0)
      cases.push_back(with_ranks(c, [&](int rank) { return c.node_of(rank) != c.node_of(gone); }));
    cases.push_back(with_ranks(c, [&](int rank) { return rank != gone; }));
  }
  return cases;
}

Cases more_ranks(const Case& c) {
  const int ranks = c.comm_size();
  Cases cases;
  for (const int other : std::set{ranks + 1, ranks + 2, 2 * ranks, 7, 8, 12}) {
    if (other <= ranks || other > 64) continue;
    // On nodes of their own, on the root's node, on the last node, and in the same pattern on new nodes.
    std::array<std::vector<int>, 4> layouts;
    layouts.fill(c.comm_nodes());
    for (int rank = ranks; rank < other; ++rank) {
      layouts[0].push_back(c.world_size() + rank);
      layouts[1].push_back(c.node_of(other <= ranks + 2 ? c.call.root : rank % ranks));
      layouts[2].push_back(c.node_of(ranks - 1));
      layouts[3].push_back(c.world_size() * (rank / ranks) + c.node_of(rank % ranks));
    }
    for (const std::vector<int>& nodes : layouts) cases.push_back(with_nodes(c, nodes));
  }
  // The same data in all on more ranks tells a limit on a block from one on the total.
  if (const int count = c.call.largest_count(); count > 16 && ranks <= 16)
    cases.emplace_back(with_nodes(c, one_rank_a_node(4 * ranks))).call = with_count(c.call, (count + 3) / 4);
  return cases;
}

void draw_ranks(Draw& draw, Case& c) {
  if (draw.plan.settings.has("nodes")) return;
  const Bounds bounds = bounds_on_ranks(draw.plan.settings, c);
  const std::optional<int> wide = draw_wide_ranks(draw, c);
  c.nodes = one_rank_a_node(wide ? std::max(*wide, bounds.low) : random_rank_count(draw.random, bounds));
}

Key ranks_key() {
  return {.name = "ranks",
          .help = "the world's size",
          .applies = always,
          .syntax = {.parse =
                         [](Case& c, std::string_view text) {
                           c.nodes = one_rank_a_node(static_cast<int>(parse_number(text, "ranks", 1, limits::ranks)));
                         },
                     .print =
                         [](const Case& c) {
                           return c.world_size() > 1 && has_one_rank_a_node(c) ? Words{std::to_string(c.world_size())}
                                                                               : Words();
                         },
                     .numbers =
                         [](const Case& c) {
                           return std::vector{c.world_size(), c.comm_size() / (c.history == History::halves ? 2 : 1)};
                         }},
          .draw = {DrawStage::ranks, draw_ranks},
          .shrink = {ShrinkStage::ranks, fewer_ranks},
          .neighbours = more_ranks,
          .traits = {number_trait(400, "ranks", "rank", &Case::comm_size),
                     flag_trait(420, "pow2_ranks", "a power of two of ranks", "a rank count that is no power of two",
                                [](const Case& c) { return is_power_of_two(c.comm_size()); }),
                     flag_trait(430, "odd_ranks", "an odd number of ranks", "an even number of ranks",
                                [](const Case& c) { return c.comm_size() % 2 == 1; })}};
}

Cases plainer_layouts(const Case& c) {
  const std::vector<int> apart = one_rank_a_node(c.world_size());
  const std::vector<int> together(c.nodes.size());
  if (c.nodes == apart) return {};
  if (c.nodes == together) return {with_nodes(c, apart)};
  std::vector<int> sorted = c.nodes;
  std::ranges::sort(sorted);
  return {with_nodes(c, apart), with_nodes(c, together), with_nodes(c, sorted)};
}

Cases other_layouts(const Case& c) {
  Random random({stable_hash(case_line(c))});
  Cases cases;
  for (int left = 4; left > 0; --left) cases.push_back(with_nodes(c, random_nodes(random, c.world_size())));
  return cases;
}

void take_layout(Case& c, const Case& donor) {
  const bool is_rooted_at_zero = c.call.root == 0;
  c = with_nodes(c, donor.comm_nodes());
  if (!is_rooted_at_zero && donor.call.root != 0) c.call.root = donor.call.root;
}

void draw_nodes(Draw& draw, Case& c) {
  const std::optional<std::vector<int>> wide = draw_wide_nodes(draw, c);
  c.nodes = wide ? *wide : random_nodes(draw.random, c.world_size());
}

Key nodes_key() {
  return {.name = "nodes",
          .help = "each world rank's node: 0,0,1",
          .applies = always,
          .syntax = {[](Case& c, std::string_view text) { c.nodes = parse_list(text, "a node", limits::ranks - 1); },
                     [](const Case& c) { return has_one_rank_a_node(c) ? Words() : Words{print_list(c.nodes)}; }},
          .draw = {DrawStage::plan, draw_nodes},
          .shrink = {ShrinkStage::layouts, plainer_layouts},
          .neighbours = other_layouts,
          .graft = take_layout,
          .traits = {number_trait(410, "nodes", "node", [](const Case& c) { return std::ssize(ranks_by_node(c)); }),
                     flag_trait(450, "root_alone", "the root alone on its node", "the root sharing its node",
                                [](const Case& c) {
                                  return c.call.operation->has_root() && ranks_by_node(c)[c.node_of(c.call.root)] == 1;
                                }),
                     flag_trait(460, "root_follows", "a root that is not first on its node",
                                "the root first on its node", [](const Case& c) { return !root_leads_node(c); }),
                     flag_trait(470, "shared_node", "ranks that share a node", "one rank a node",
                                [](const Case& c) { return most_on_a_node(c) > 1; }),
                     flag_trait(480, "uneven_nodes", "nodes with unequal numbers of ranks", "equally filled nodes",
                                [](const Case& c) {
                                  return most_on_a_node(c) * std::ssize(ranks_by_node(c)) != c.comm_size();
                                }),
                     flag_trait(490, "scattered_nodes", "a node whose ranks are not consecutive",
                                "consecutive ranks on each node", [](const Case& c) { return !is_blocked(c); }),
                     flag_trait(500, "pow2_nodes", "a power of two of nodes", "a node count that is no power of two",
                                [](const Case& c) { return is_power_of_two(std::ssize(ranks_by_node(c))); }),
                     number_trait(550, "ranks_a_node", "rank", most_on_a_node, " on the fullest node")}};
}

void parse_comm(Case& c, std::string_view text) {
  const bool listed = !text.empty() && std::isdigit(static_cast<unsigned char>(text.front())) != 0;
  c.members = listed ? parse_list(text, "a rank of comm", limits::ranks - 1) : std::vector<int>();
  c.comm = listed ? CommKind::listed
                  : static_cast<CommKind>(parse_choice(text, "comm (or a list of world ranks)", {"world", "dup"}));
}

// The ranks that were drawn are the communicator's, and the world may grow around them.
void draw_comm(Draw& draw, Case& c) {
  if (!draw.strays(45)) return;
  enum class Style { dup, reordered, subset, reordered_subset };
  using enum Style;
  const Style style = draw.random.pick({dup, dup, reordered, subset, reordered_subset});
  c.comm = style == dup ? CommKind::dup : CommKind::listed;
  if (style == dup) return;
  const int ranks = c.world_size();
  const int world = std::min(bounds_on_ranks(draw.plan.settings, c).high, ranks + draw.random.between(1, 3));
  if (style != reordered && world > ranks) c.nodes = one_rank_a_node(world);
  c.members = one_rank_a_node(c.world_size());
  draw.random.shuffle(c.members);
  c.members.resize(static_cast<std::size_t>(ranks));
  if (style == subset) std::ranges::sort(c.members);
}

Cases plainer_communicators(const Case& c) {
  if (c.comm != CommKind::listed) return {};
  Cases cases;
  Case whole = c;
  whole.members.clear();
  for (const CommKind kind : {CommKind::world, CommKind::dup}) {
    whole.comm = kind;
    cases.push_back(with_nodes(whole, c.comm_nodes()));
  }
  std::vector<int>& sorted = cases.emplace_back(c).members;
  std::ranges::sort(sorted);
  for (int outsider = 0; outsider < c.world_size(); ++outsider) {
    if (c.rank_of(outsider) >= 0) continue;
    Case& fewer = cases.emplace_back(c);
    fewer.nodes.erase(fewer.nodes.begin() + outsider);
    for (int& member : fewer.members) member -= static_cast<int>(member > outsider);
  }
  return cases;
}

void take_communicator(Case& c, const Case& donor) {
  if (c.comm != CommKind::listed && donor.comm != CommKind::listed) {
    c.comm = donor.comm;
    return;
  }
  take_layout(c, donor);
  std::tie(c.nodes, c.comm, c.members) = std::tie(donor.nodes, donor.comm, donor.members);
}

Key comm_key() {
  return {
      .name = "comm",
      .help = "world, dup, or the communicator's world ranks in its order: 2,0",
      .applies = always,
      .syntax = {parse_comm,
                 [](const Case& c) {
                   return c.comm == CommKind::world ? Words()
                                                    : Words{c.comm == CommKind::dup ? "dup" : print_list(c.members)};
                 }},
      .draw = {DrawStage::ranks, draw_comm},
      .shrink = {ShrinkStage::circumstances, plainer_communicators},
      .alternatives = {"dup"},
      .graft = take_communicator,
      .traits = {
          flag_trait(350, "reordered", "a communicator in another order than the world", "ranks in the world's order",
                     [](const Case& c) { return !std::is_sorted(c.members.begin(), c.members.end()); }),
          flag_trait(360, "subset", "a communicator smaller than the world", "all of the world's ranks",
                     [](const Case& c) { return c.comm_size() < c.world_size(); }),
          flag_trait(370, "own_comm", "a communicator other than the world", "comm=world", [](const Case& c) {
            return c.comm != CommKind::world || c.comms > 1 || c.history != History::none;
          })}};
}

}  // namespace

std::vector<Key> world_keys() { return {ranks_key(), nodes_key(), comm_key()}; }

}  // namespace collcheck
