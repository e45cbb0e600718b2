#include "common/keys/edits.hpp"

#include <numeric>

#include "common/basics/ranges.hpp"
#include "common/model/layout.hpp"
#include "common/model/limits.hpp"

namespace collcheck {
namespace {

// One dimension changes its size if that will do. Otherwise the first takes all ranks.
void fit_grid(std::vector<Topology::Axis>& axes, int ranks) {
  int places = 1;
  for (const Topology::Axis& axis : axes) places = std::min(places * axis.ranks, limits::ranks + 1);
  for (Topology::Axis& axis : axes) {
    if (ranks * axis.ranks % places != 0) continue;
    axis.ranks = ranks * axis.ranks / places;
    return;
  }
  for (Topology::Axis& axis : axes) axis.ranks = std::exchange(ranks, 1);
}

void move_ranks(Case& c, const std::function<int(int)>& new_rank) {
  if (c.intercomm) c.first_group = std::max(1, new_rank(c.first_group));
  fit_grid(c.topology.axes, c.comm_size());
  for (auto& edge : c.topology.pairs) edge = {new_rank(edge.first), new_rank(edge.second)};
  edit_calls(c, [&](Call& call) { call.root = new_rank(call.root); });
  if (c.late) c.late = new_rank(*c.late);
  if (c.fail) c.fail->rank = new_rank(c.fail->rank);
}

std::vector<int> counts_among(const Call& call, int ranks, const std::vector<int>& kept) {
  constexpr std::size_t longest = 64;
  const bool by_pair = call.operation->send.holds == call.operation->receive.holds;
  if (call.counts.empty() || (by_pair && (call.operation->is_neighbourhood() || kept.size() * kept.size() > longest)))
    return call.counts;
  std::vector<int> counts;
  for (const int sender : kept) {
    for (const int receiver : by_pair ? kept : std::vector{sender})
      counts.push_back(piece_count(call, ranks, sender, receiver));
  }
  return counts;
}

}  // namespace

void edit_calls(Case& c, const std::function<void(Call&)>& edit) {
  std::ranges::for_each(c.after, edit);
  edit(c.call);
}

Case with_ranks(const Case& c, const std::function<bool(int rank)>& keep) {
  std::vector<int> kept;
  std::vector<bool> stays(c.nodes.size(), true);
  for (int rank = 0; rank < c.comm_size(); ++rank) {
    stays[c.world_rank_of(rank)] = keep(rank);
    if (keep(rank)) kept.push_back(rank);
  }
  if (kept.empty()) return c;
  Case smaller = c;
  smaller.nodes.clear();
  for (std::size_t world_rank = 0; world_rank < stays.size(); ++world_rank) {
    if (stays[world_rank]) smaller.nodes.push_back(c.nodes[world_rank]);
  }
  renumber_nodes(smaller.nodes);
  if (c.comm == CommKind::listed) {
    smaller.members = transformed(kept, [&](int rank) {
      return static_cast<int>(std::count(stays.begin(), stays.begin() + c.world_rank_of(rank), true));
    });
  }
  edit_calls(smaller, [&](Call& call) { call.counts = counts_among(call, c.comm_size(), kept); });
  move_ranks(smaller, [&](int rank) {
    return static_cast<int>(
        std::min(std::lower_bound(kept.begin(), kept.end(), rank) - kept.begin(), std::ssize(kept) - 1));
  });
  return smaller;
}

void renumber_nodes(std::vector<int>& nodes) {
  std::map<int, int> numbers;
  for (int& node : nodes) node = numbers.try_emplace(node, static_cast<int>(numbers.size())).first->second;
}

Case with_nodes(const Case& c, std::vector<int> nodes) {
  Case changed = c;
  renumber_nodes(nodes);
  changed.nodes = std::move(nodes);
  if (c.comm == CommKind::listed && changed.world_size() != c.world_size()) {
    changed.members.resize(changed.nodes.size());
    std::iota(changed.members.rbegin(), changed.members.rend(), 0);
  }
  move_ranks(changed, [&](int rank) { return std::min(rank, changed.comm_size() - 1); });
  return changed;
}

std::vector<Case> preludes_of(const Case& c) {
  std::vector<Case> preludes;
  const int ranks = c.comm_size();
  const int middle = c.history == History::halves ? ranks / 2 : ranks;
  for (const RankRange part : {RankRange{0, middle}, RankRange{middle, ranks}}) {
    if (!c.has_prelude() || part.size() == 0) continue;
    Case& prelude = preludes.emplace_back(c.target);
    prelude.call = with_ranks(c, [&](int rank) { return part.contains(rank); }).call;
    std::tie(prelude.nodes, prelude.words, prelude.send, prelude.tags) = std::tie(c.nodes, c.words, c.send, c.tags);
    prelude.comm = CommKind::listed;
    for (int rank = part.first; rank < part.end; ++rank) prelude.members.push_back(c.world_rank_of(rank));
    if (c.history == History::reversed) std::ranges::reverse(prelude.members);
  }
  return preludes;
}

Call with_type(Call call, const Datatype& type) {
  call.type = type;
  call.alt_type.reset();
  call.alt_on = AltOn::receive;
  call.rounding = call.rounding && type.can_round();
  if (call.operation->reduces() && !is_legal(call.op, type)) call.op = legal_ops(type).front();
  return call;
}

int affordable_count(const Call& call, const CommShape& shape, int calls) {
  constexpr std::int64_t budget_bytes = std::int64_t{20} << 20;
  constexpr int sample = 64;
  Call probe = call;
  probe.counts.clear();
  probe.count = sample;
  probe.huge = false;
  probe.reach = Reach::total;
  const std::int64_t element = std::max<std::int64_t>(1, buffer_bytes(probe, shape) / sample);
  const std::int64_t block_limit =
      (std::int64_t{1} << largest_block_log2) / std::max<std::int64_t>(1, call.type.map().size());
  // Gaps are walked scalar by scalar, which costs more than their bytes say.
  const std::int64_t weight = call.type.map().is_dense() && !call.alt_type ? 1 : 4;
  return static_cast<int>(std::clamp<std::int64_t>(budget_bytes / element / calls / weight, 1, block_limit + 1));
}

Call with_count(Call call, int count) {
  const std::int64_t largest = std::max(1, call.largest_count());
  const auto scaled = [&](int each) { return static_cast<int>((each * std::int64_t{count} + largest - 1) / largest); };
  for (int& each : call.counts) each = scaled(each);
  if (call.counts.empty()) call.count = call.back_count > call.count ? scaled(call.count) : count;
  if (call.back_count) call.back_count = scaled(*call.back_count);
  return call;
}

const std::vector<Datatype>& model_types() {
  const auto texts = {"int",
                      "contiguous(2,int)",
                      "resized(int,0,8)",
                      "vector(2,1,2,int)",
                      "indexed(1@1,int)",
                      "indexed(1@-1,int)",
                      "resized(int,-4,8)",
                      "contiguous(0,int)",
                      "resized(vector(2,1,3,int),0,8)"};
  static const std::vector<Datatype> types = transformed(texts, Datatype::parse);
  return types;
}

}  // namespace collcheck
