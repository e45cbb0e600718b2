// The ranks, their nodes and the communicator.
#include <bit>
#include <numeric>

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

int node_count(const Case& c) { return static_cast<int>(ranks_by_node(c).size()); }

int most_on_a_node(const Case& c) {
  const std::map<int, int> ranks = ranks_by_node(c);
  return std::ranges::max_element(ranks, {}, &std::pair<const int, int>::second)->second;
}

bool has_scattered_node(const Case& c) {
  std::vector<int> nodes = c.comm_nodes();
  return std::unique(nodes.begin(), nodes.end()) - nodes.begin() != node_count(c);
}

// How many lower ranks share its node.
std::ptrdiff_t place_on_node(const std::vector<int>& nodes, int rank) {
  return std::count(nodes.begin(), nodes.begin() + rank, nodes[rank]);
}

bool is_root_alone(const Case& c) {
  return c.call.operation->has_root() && std::ranges::count(c.comm_nodes(), c.node_of(c.call.root)) == 1;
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

bool is_size_free(const Draw& draw) { return !draw.is_set("ranks") && !draw.is_set("nodes") && !draw.is_set("comm"); }

// Mostly few, and now and then as many as the bounds allow.
int draw_rank_count(Draw& draw, const Case& c) {
  const auto [low, high] = bounds_on_ranks(draw.plan.settings, c);
  const int percent_wide = !is_chosen_by_library(c.target) ? 3 : draw.plan.plain ? 8 : 20;
  if (const int widest = draw.engine.wide_ranks; widest > 0 && is_size_free(draw) && draw.percent(percent_wide))
    return std::max(low, draw.percent(75) ? widest : draw.between(draw.engine.usual_ranks + 1, widest));
  const int share = draw.below(100);
  const int span = share < 40 ? 4 : share < 76 ? 8 : share < 94 ? 16 : share < 98 ? 32 : INT32_MAX;
  if (span == INT32_MAX && draw.percent(30)) return high;
  return low + draw.below(static_cast<std::size_t>(std::min(span, high - low + 1)));
}

void draw_ranks(Draw& draw, Case& c) {
  if (!draw.is_set("nodes")) c.nodes = one_rank_a_node(draw_rank_count(draw, c));
}

void parse_ranks(Case& c, std::string_view text) {
  c.nodes = one_rank_a_node(parse_int(text, "ranks", 1, limits::ranks));
}

Words print_ranks(const Case& c) {
  return c.world_size() > 1 && has_one_rank_a_node(c) ? Words{std::to_string(c.world_size())} : Words();
}

// Of the world, and of the smallest communicator on which a call is made.
std::vector<int> rank_counts(const Case& c) {
  return {c.world_size(), c.comm_size() / (c.history == History::halves ? 2 : 1)};
}

Cases fewer_ranks(const Case& c) {
  const int ranks = c.comm_size();
  Cases cases;
  const auto keep = [&](const auto& stays) -> Case& { return cases.emplace_back(with_ranks(c, stays)); };
  for (const int kept : std::set{1, 2, 3, 4, 5, 6, 8, ranks / 2, ranks / 2 + 1, ranks * 3 / 4, ranks - 2, ranks - 1}) {
    if (kept < 1 || kept >= ranks) continue;
    const Case lowest = keep([&](int rank) { return rank < kept; });
    keep([&](int rank) { return rank >= ranks - kept; });
    // The same amount of data in all, or the same share for each rank.
    for (const int count : {c.call.largest_count() * kept / ranks, c.call.largest_count() * ranks / kept}) {
      if (has_data(c.target) && count > 1 && kept <= 4)
        cases.emplace_back(lowest).call = with_count(lowest.call, count);
    }
  }
  const std::vector<int> nodes = c.comm_nodes();
  for (const int most : {1, 2, 3}) keep([&](int rank) { return place_on_node(nodes, rank) < most; });
  constexpr int most_tried_singly = 16;
  for (int gone = std::min(ranks, most_tried_singly) - 1; gone >= 0; --gone) {
    if (place_on_node(nodes, gone) == 0) keep([&](int rank) { return c.node_of(rank) != c.node_of(gone); });
    keep([&](int rank) { return rank != gone; });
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

// Each rank's node. Nodes are numbered as they first appear.
std::vector<int> random_nodes(Random& random, int ranks) {
  const std::vector<int> divisors = divisors_of(ranks, 2, ranks - 1);
  const int group =
      !divisors.empty() && random.percent(70) ? random.pick(divisors) : random.between(2, std::max(2, ranks / 2));
  enum class Style { one_a_node, all_on_one, blocks, uneven, round_robin, shuffled };
  using enum Style;
  const Style style =
      random.pick({one_a_node, one_a_node, all_on_one, blocks, blocks, uneven, uneven, round_robin, shuffled});
  std::vector<int> nodes = {0};
  for (int rank = 1; rank < ranks; ++rank) {
    if (style == one_a_node) nodes.push_back(rank);
    if (style == all_on_one) nodes.push_back(0);
    if (style == blocks) nodes.push_back(rank / group);
    if (style == round_robin) nodes.push_back(rank % group);
    if (style == uneven || style == shuffled) nodes.push_back(nodes.back() + static_cast<int>(random.percent(40)));
  }
  if (style == shuffled) random.shuffle(nodes);
  renumber_nodes(nodes);
  return nodes;
}

// A wide case is on one node, or has its ranks dealt out to a few.
std::vector<int> random_wide_nodes(Random& random, std::size_t ranks) {
  std::vector<int> nodes(ranks);
  if (random.percent(60)) return nodes;
  const bool is_round_robin = random.percent(50);
  for (std::size_t rank = 0; rank < ranks; ++rank)
    nodes[rank] = static_cast<int>(is_round_robin ? rank % most_wide_nodes : rank * most_wide_nodes / ranks);
  return nodes;
}

void draw_nodes(Draw& draw, Case& c) {
  const bool is_wide = draw.is_wide(c) && is_size_free(draw);
  c.nodes = is_wide ? random_wide_nodes(draw, c.nodes.size()) : random_nodes(draw, c.world_size());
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

void parse_comm(Case& c, std::string_view text) {
  const bool listed = !text.empty() && std::isdigit(static_cast<unsigned char>(text.front())) != 0;
  c.members = listed ? parse_list(text, "a rank of comm", limits::ranks - 1) : std::vector<int>();
  c.comm = listed ? CommKind::listed
                  : static_cast<CommKind>(parse_choice(text, "comm (or a list of world ranks)", {"world", "dup"}));
}

Words print_comm(const Case& c) {
  return c.comm == CommKind::world ? Words() : Words{c.comm == CommKind::dup ? "dup" : print_list(c.members)};
}

// The ranks that were drawn are the communicator's, and the world may grow around them.
void draw_comm(Draw& draw, Case& c) {
  if (!draw.strays(45)) return;
  enum class Style { dup, reordered, subset, reordered_subset };
  using enum Style;
  const Style style = draw.pick({dup, dup, reordered, subset, reordered_subset});
  c.comm = style == dup ? CommKind::dup : CommKind::listed;
  if (style == dup) return;
  const int ranks = c.world_size();
  const int world = std::min(bounds_on_ranks(draw.plan.settings, c).high, ranks + draw.between(1, 3));
  if (style != reordered && world > ranks) c.nodes = one_rank_a_node(world);
  c.members = one_rank_a_node(c.world_size());
  draw.shuffle(c.members);
  c.members.resize(ranks);
  if (style == subset) std::ranges::sort(c.members);
}

Cases plainer_communicators(const Case& c) {
  if (c.comm != CommKind::listed) return {};
  Case whole = c;
  whole.members.clear();
  whole.comm = CommKind::world;
  Cases cases = with_each(with_nodes(whole, c.comm_nodes()), &Case::comm, {CommKind::world, CommKind::dup});
  std::ranges::sort(cases.emplace_back(c).members);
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

}  // namespace

void add_world_keys(Rows& rows) {
  rows.key("ranks", "the world's size", {parse_ranks, print_ranks})
      .ranged(rank_counts)
      .drawn(DrawStage::ranks, draw_ranks)
      .shrunk(ShrinkStage::ranks, fewer_ranks)
      .tried_near(more_ranks)
      .amount(400, "ranks", "rank", &Case::comm_size)
      .flag(420, "pow2_ranks", "a power of two of ranks", "a rank count that is no power of two",
            [](const Case& c) { return is_power_of_two(c.comm_size()); })
      .flag(430, "odd_ranks", "an odd number of ranks", "an even number of ranks",
            [](const Case& c) { return c.comm_size() % 2 == 1; });

  rows.key("nodes", "each world rank's node: 0,0,1",
           {[](Case& c, std::string_view text) { c.nodes = parse_list(text, "a node", limits::ranks - 1); },
            [](const Case& c) { return has_one_rank_a_node(c) ? Words() : Words{print_list(c.nodes)}; }})
      .drawn(DrawStage::plan, draw_nodes)
      .shrunk(ShrinkStage::layouts, plainer_layouts)
      .tried_near(other_layouts)
      .grafted(take_layout)
      .amount(410, "nodes", "node", node_count)
      .flag(450, "root_alone", "the root alone on its node", "the root sharing its node", is_root_alone)
      .flag(460, "root_follows", "a root that is not first on its node", "the root first on its node",
            [](const Case& c) { return place_on_node(c.comm_nodes(), c.call.root) > 0; })
      .flag(470, "shared_node", "ranks that share a node", "one rank a node",
            [](const Case& c) { return most_on_a_node(c) > 1; })
      .flag(480, "uneven_nodes", "nodes with unequal numbers of ranks", "equally filled nodes",
            [](const Case& c) { return most_on_a_node(c) * node_count(c) != c.comm_size(); })
      .flag(490, "scattered_nodes", "a node whose ranks are not consecutive", "consecutive ranks on each node",
            has_scattered_node)
      .flag(500, "pow2_nodes", "a power of two of nodes", "a node count that is no power of two",
            [](const Case& c) { return is_power_of_two(node_count(c)); })
      .amount(550, "ranks_a_node", "rank", most_on_a_node, " on the fullest node");

  rows.key("comm", "world, dup, or the communicator's world ranks in its order: 2,0", {parse_comm, print_comm})
      .drawn(DrawStage::ranks, draw_comm)
      .shrunk(ShrinkStage::circumstances, plainer_communicators)
      .tried_as({"dup"})
      .grafted(take_communicator)
      .flag(350, "reordered", "a communicator in another order than the world", "ranks in the world's order",
            [](const Case& c) { return !std::ranges::is_sorted(c.members); })
      .flag(360, "subset", "a communicator smaller than the world", "all of the world's ranks",
            [](const Case& c) { return c.comm_size() < c.world_size(); })
      .flag(370, "own_comm", "a communicator other than the world", "comm=world",
            [](const Case& c) { return c.comm != CommKind::world || c.comms > 1 || c.history != History::none; });
}

}  // namespace collcheck
