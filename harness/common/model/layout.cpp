#include "common/model/layout.hpp"

#include <numeric>

#include "common/basics/random.hpp"
#include "common/model/limits.hpp"

namespace collcheck {
namespace {

using Counts = std::vector<std::int64_t>;

// Each group's vector is cut up among the other group, and MPI demands that the two vectors be equally long.
std::int64_t share_between_groups(const Call& call, const CommShape& shape, int receiver) {
  const RankRange own = shape.group_of(receiver);
  const RankRange other = shape.peers(receiver);
  if (call.counts.empty()) return std::int64_t{call.count} * other.size() / std::gcd(own.size(), other.size());
  std::int64_t shortfall = 0;
  for (int rank = 0; rank < shape.ranks && receiver == own.end - 1; ++rank)
    shortfall += (own.contains(rank) ? -1 : 1) * piece_count(call, shape.ranks, 0, rank);
  return piece_count(call, shape.ranks, 0, receiver) + std::max<std::int64_t>(0, shortfall);
}

std::int64_t count_between(const Call& call, const CommShape& shape, int sender, int receiver) {
  if (shape.is_inter() && call.operation->reduces() && call.operation->send.holds == Holds::each)
    return share_between_groups(call, shape, receiver);
  if (call.back_count && shape.is_in_second_group(sender)) return *call.back_count;
  return piece_count(call, shape.ranks, sender, receiver);
}

// Where each neighbour gets a block of its own, `counts` has one for each edge.
Counts counts_of_neighbours(const Call& call, const CommShape& shape, int rank, Side side) {
  const bool by_edge = call.operation->send.holds == Holds::each && !call.counts.empty();
  Counts counts;
  std::size_t position = 0;
  for (const Edge& edge : shape.topology.edges(shape.ranks)) {
    if (edge.rank_on(side) == rank) {
      const auto block = static_cast<std::size_t>(edge.block_on(side));
      counts.resize(std::max(counts.size(), block + 1));
      counts[block] = by_edge ? call.counts[position % call.counts.size()]
                              : piece_count(call, shape.ranks, edge.sender == no_rank ? rank : edge.sender, 0);
    }
    if (edge.sender != no_rank) ++position;
  }
  return counts;
}

Counts unscaled_counts(const Call& call, const CommShape& shape, int rank, Side side) {
  const Direction& direction = call.operation->direction(side);
  if (call.operation->is_neighbourhood() && direction.holds == Holds::each)
    return counts_of_neighbours(call, shape, rank, side);
  const RankRange peers = shape.peers(rank);
  Counts counts(static_cast<std::size_t>(direction.blocks(peers.size())));
  for (int peer = peers.first; std::int64_t & count : counts) {
    count = side == Side::send ? count_between(call, shape, rank, peer) : count_between(call, shape, peer, rank);
    ++peer;
  }
  return counts;
}

// The least by which all counts must be multiplied for a buffer, or a block, to span the threshold.
std::int64_t huge_factor(const Call& call, const CommShape& shape) {
  if (!call.huge || call.reach == Reach::offset) return 1;
  std::int64_t most = 0;
  for (int rank = 0; rank < shape.ranks; ++rank) {
    for (const Side side : {Side::send, Side::receive}) {
      std::int64_t total = 0;
      for (const std::int64_t count :
           takes_part(call, shape, rank, side) ? unscaled_counts(call, shape, rank, side) : Counts()) {
        most = std::max(most, call.reach == Reach::block ? count : call.reach == Reach::last ? total : total + count);
        total += count;
      }
    }
  }
  const std::int64_t bytes = most * (call.alt_type ? call.type.map().size() : call.type.map().extent());
  return bytes <= 0 ? 1 : (huge_threshold + bytes - 1) / bytes;
}

constexpr int widest_gap = 3;  // elements
constexpr std::int64_t strictest_alignment = 16;

bool uses_alt_type(const Call& call, int rank, int peer, Side side) {
  if (!call.alt_type) return false;
  // In place there is one description, the receive side's.
  if (passes_in_place(call, rank, Side::send)) side = Side::receive;
  if (call.alt_on == AltOn::odd_ranks) return rank % 2 == 1;
  if (call.alt_on == AltOn::odd_peers) return peer % 2 == 1;
  return side == (call.alt_on == AltOn::send ? Side::send : Side::receive);
}

std::int64_t round_up(std::int64_t value, std::int64_t step) { return value + (step - value % step) % step; }

void place_blocks(const Call& call, int rank, Side side, Layout& layout) {
  const bool displaced = call.operation->takes(side == Side::send ? Parameter::sdispls : Parameter::rdispls);
  const Displacements style = displaced ? call.displs : Displacements::packed;
  const bool has_gaps = style == Displacements::gaps || style == Displacements::shuffled;
  // The blocks in the order of their addresses, unless that is their own.
  const bool is_reordered = style == Displacements::reversed || style == Displacements::shuffled;
  std::vector<std::size_t> order(is_reordered ? layout.blocks.size() : 0);
  std::iota(order.begin(), order.end(), 0);
  if (style == Displacements::reversed) std::ranges::reverse(order);
  if (style == Displacements::shuffled)
    Random({static_cast<std::uint64_t>(rank), static_cast<std::uint64_t>(side)}).shuffle(order);

  std::int64_t next = 0;  // in the unit of a displacement
  for (std::size_t index = 0; style == Displacements::negative && index < layout.blocks.size(); index += 2) {
    const Block& block = layout.blocks[index];
    next -= call.operation->has_type_lists() ? block.type->map().storage_range(block.count).size() : block.count;
  }
  for (std::size_t place = 0; place < layout.blocks.size(); ++place) {
    const std::size_t index = is_reordered ? order[place] : place;
    Block& block = layout.blocks[index];
    const TypeMap& map = block.type->map();
    const ByteRange storage = map.storage_range(block.count);
    const std::int64_t gap = has_gaps ? 1 + static_cast<std::int64_t>(index) % widest_gap : 0;
    if (style == Displacements::overlapping && side == Side::send) next = 0;
    if (call.reach == Reach::offset && displaced && place + 1 == layout.blocks.size()) {
      const std::int64_t unit = call.operation->has_type_lists() ? 1 : std::max<std::int64_t>(1, map.extent());
      next = std::max(next, round_up(huge_threshold, unit) / unit);
    }
    if (call.operation->has_type_lists()) {
      block.offset = round_up(next + gap * map.extent() + std::max<std::int64_t>(0, -storage.low), map.alignment());
      block.displacement = block.offset;
      next = block.offset + std::max<std::int64_t>(0, storage.high);
    } else {
      block.displacement = next + gap;
      block.offset = (next + gap) * map.extent();
      next += gap + block.count;
    }
    if (storage.size() == 0) continue;
    layout.range.include({block.offset + storage.low, block.offset + storage.high});
    // A program's buffer starts at displacement 0, whether or not a block lies there.
    layout.range.include({storage.low, storage.low + 1});
  }
}

// Of each side on which a rank takes part.
std::vector<Layout> used_layouts(const Call& call, const CommShape& shape) {
  std::vector<Layout> layouts;
  for (int rank = 0; rank < shape.ranks; ++rank) {
    for (const Side side : {Side::send, Side::receive}) {
      if (takes_part(call, shape, rank, side)) layouts.push_back(layout_of(call, shape, rank, side));
    }
  }
  return layouts;
}

}  // namespace

int piece_count(const Call& call, int ranks, int sender, int receiver) {
  if (call.counts.empty()) return call.count;
  std::int64_t index = sender;
  if (call.operation->receive.holds == Holds::one) {
    index = receiver;
  } else if (call.operation->send.holds == Holds::each) {
    // In place, a pair of ranks swap equal amounts.
    if (call.in_place && sender > receiver) std::swap(sender, receiver);
    index = std::int64_t{sender} * ranks + receiver;
  }
  return call.counts[static_cast<std::size_t>(index) % call.counts.size()];
}

bool takes_part(const Call& call, const CommShape& shape, int rank, Side side) {
  const Who who = call.operation->direction(side).who;
  // Between two groups the root faces the other group alone, and the rest of its own stands by.
  const bool faces_root = call.operation->has_root() && who != Who::root;
  return includes(who, rank, call.root) && (!faces_root || shape.peers(call.root).contains(rank));
}

std::vector<std::int64_t> block_counts(const Call& call, const CommShape& shape, int rank, Side side) {
  Counts counts = unscaled_counts(call, shape, rank, side);
  const std::int64_t factor = huge_factor(call, shape);
  for (std::int64_t& count : counts) count *= factor;
  return counts;
}

std::vector<std::int64_t> input_sizes(const Call& call, const CommShape& shape, int rank) {
  Counts sizes = block_counts(call, shape, rank, Side::send);
  const std::int64_t element = takes_part(call, shape, rank, Side::send) ? call.type.map().size() : 0;
  for (std::int64_t& size : sizes) size = element * (call.huge ? std::min(size, samples_a_block) : size);
  return sizes;
}

Layout layout_of(const Call& call, const CommShape& shape, int rank, Side side) {
  const std::int64_t alt_elements = call.alt_type ? call.type.elements_of(*call.alt_type) : 1;
  const std::vector<std::int64_t> counts = block_counts(call, shape, rank, side);
  const std::vector<int> sources = call.operation->is_neighbourhood() && side == Side::receive
                                       ? shape.topology.neighbours(shape.ranks, rank, side)
                                       : std::vector<int>();
  Layout layout;
  layout.blocks.reserve(counts.size());
  for (std::size_t peer = 0; peer < counts.size(); ++peer) {
    const bool alt = uses_alt_type(call, rank, static_cast<int>(peer), side);
    layout.blocks.push_back({.count = alt ? counts[peer] * alt_elements : counts[peer],
                             .type = alt ? &*call.alt_type : &call.type,
                             .sampled_from = call.huge && counts[peer] > samples_a_block ? counts[peer] : 0,
                             .is_idle = peer < sources.size() && sources[peer] == no_rank});
  }
  place_blocks(call, rank, side, layout);
  return layout;
}

bool passes_in_place(const Call& call, int rank, Side side) {
  if (!call.in_place) return false;
  const InPlace rule = call.operation->in_place;
  if (side == Side::receive) return rule == InPlace::root_for_receive && rank == call.root;
  // In a Reduce_scatter, a rank that gets nothing need have no receive buffer, whatever the others do.
  const bool has_no_result =
      call.operation->reduces() && call.operation->is_ragged() && piece_count(call, 0, 0, rank) == 0;
  if (has_no_result && call.ignored != Ignored::valid) return false;
  return rule == InPlace::all_for_send || (rule == InPlace::root_for_send && rank == call.root);
}

bool is_significant(const Call& call, const CommShape& shape, int rank, Side side) {
  // Nothing arrives on rank 0 of an Exscan. In place, its input lies there.
  if (side == Side::receive && call.operation->wiring == &wiring::all_below_self && rank == 0) return call.in_place;
  return takes_part(call, shape, rank, side) && !passes_in_place(call, rank, side);
}

Side leading_side(const Call& call, const CommShape& shape, int rank) {
  const bool only_sends =
      is_significant(call, shape, rank, Side::send) && !is_significant(call, shape, rank, Side::receive);
  return only_sends ? Side::send : Side::receive;
}

Layout in_place_input(const Call& call, const CommShape& shape, int rank) {
  if (call.operation->receive.holds == Holds::one) return layout_of(call, shape, rank, Side::send);
  Layout layout = layout_of(call, shape, rank, Side::receive);
  if (call.operation->send.holds == Holds::one) layout.blocks = {layout.blocks[rank]};
  return layout;
}

std::int64_t work_of(const Case& c) {
  constexpr std::int64_t bytes_a_unit = 500;
  constexpr std::int64_t units_a_rank = 20;
  const std::int64_t ranks = c.world_size();
  const std::int64_t a_call = timed_bytes(c.call, c.shape()) / bytes_a_unit + ranks * (ranks + units_a_rank);
  return a_call * (std::ssize(c.after) + std::int64_t{c.calls} * c.rounds) * c.comms;
}

bool fits_ints(const Call& call, const CommShape& shape) {
  const bool has_int_displacements = call.operation->has_displacements() && !call.operation->has_wide_displacements();
  for (const Layout& layout : used_layouts(call, shape)) {
    for (const Block& block : layout.blocks) {
      if (block.count > INT32_MAX || (has_int_displacements && block.displacement > INT32_MAX)) return false;
    }
  }
  return true;
}

std::int64_t largest_buffer(const Call& call, const CommShape& shape) {
  std::int64_t bytes = 0;
  for (const Layout& layout : used_layouts(call, shape)) bytes = std::max(bytes, layout.range.size());
  return bytes;
}

std::int64_t buffer_bytes(const Call& call, const CommShape& shape) {
  constexpr double most_bytes = 1e18;
  if (!call.operation->moves_data()) return 0;
  // Those have few ranks, and blocks whose number or size the keys do not say.
  if (shape.ranks <= limits::shaped_ranks && (call.huge || shape.is_inter() || call.operation->is_neighbourhood())) {
    double bytes = 0;
    for (const Layout& layout : used_layouts(call, shape)) bytes += static_cast<double>(layout.range.size());
    return static_cast<std::int64_t>(std::min(bytes, most_bytes));
  }
  const int ranks = shape.ranks;
  const auto gap = call.displs == Displacements::packed ? 0 : widest_gap;
  const auto block_bytes = [&](const Datatype& type, std::int64_t elements) {
    return static_cast<double>(type.map().storage_range(call.largest_count() * elements + gap).size());
  };
  double block = block_bytes(call.type, 1);
  if (call.alt_type) {
    const std::int64_t elements = call.type.elements_of(*call.alt_type);
    if (call.largest_count() * elements > INT32_MAX) return INT64_MAX;
    block = std::max(block, block_bytes(*call.alt_type, elements));
  }
  if (call.operation->has_type_lists()) block += strictest_alignment;
  double buffers = 0;
  for (const Direction& direction : {call.operation->send, call.operation->receive}) {
    const bool only_root = direction.who == Who::root && call.ignored != Ignored::valid;
    buffers += (only_root ? 1.0 : ranks) * direction.blocks(ranks);
  }
  return static_cast<std::int64_t>(std::min(block * buffers, most_bytes));
}

}  // namespace collcheck
