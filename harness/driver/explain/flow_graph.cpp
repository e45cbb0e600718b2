#include "driver/explain/flow_graph.hpp"

#include "common/basics/ranges.hpp"
#include "common/reference/reference.hpp"

namespace collcheck {
namespace {

using MoveType = Move::Type;

// Of the bytes in one lineage. A fault that feeds a value back into itself can make any number.
constexpr int most_ancestors = 1500;

bool writes(const Move& move) { return move.type != MoveType::load && move.type != MoveType::verify; }
bool reads(const Move& move) {
  return move.type == MoveType::copy || move.type == MoveType::send || move.type == MoveType::receive ||
         move.type == MoveType::reduce || move.type == MoveType::load;
}

// Whether an address is among those that the move reads, if `first` is its `from`, or writes, if that is its `to`.
bool covers(std::uint64_t first, const Move& move, std::uint64_t address) {
  return first <= address && address < first + move.size;
}

// Which memory holds the collective's data, and not the code's own counters and pointers.
class DataMap {
 public:
  [[nodiscard]] bool holds_data(std::uint64_t address) const { return std::prev(starts_.upper_bound(address))->second; }

  void mark(const Move& move, bool is_data) {
    if (move.size == 0) return;
    const std::uint64_t end = move.to + move.size;
    const bool is_data_after = holds_data(end);
    starts_.erase(starts_.lower_bound(move.to), starts_.upper_bound(end));
    starts_[move.to] = is_data;
    starts_[end] = is_data_after;
  }

  [[nodiscard]] bool holds_any_data(const Move& move) const {
    return std::any_of(std::prev(starts_.upper_bound(move.from)),
                       starts_.lower_bound(move.from + std::max<std::int64_t>(move.size, 1)),
                       [](const auto& stretch) { return stretch.second; });
  }

 private:
  std::map<std::uint64_t, bool> starts_{{0, false}};
};

}  // namespace

// One rank's latest loads of data of one width. Its variables are not traced, so a store can only be matched with them
// by value.
struct FlowGraph::Loads {
  std::vector<int> latest;
  std::size_t fresh = 0;  // how many of them have come since its last store
  std::set<int> stored;
};

FlowGraph::FlowGraph(const Flow& flow, const ResultPlace& place) : flow_(flow), place_(place) {
  constexpr std::size_t most_loads = 160;
  DataMap map;
  std::map<std::pair<int, std::int64_t>, Loads> all_loads;
  for (int index = 0; index < std::ssize(flow_.moves); ++index) {
    const Move& current = move(index);
    if (fills_buffer(current)) buffers_.push_back(index);
    if (current.type == MoveType::load) {
      if (!map.holds_data(current.from)) continue;
      Loads& loads = all_loads[{current.rank, current.size}];
      if (loads.latest.size() == most_loads) {
        loads.stored.erase(loads.latest.front());
        loads.latest.erase(loads.latest.begin());
      }
      loads.latest.push_back(index);
      loads.fresh = std::min(loads.fresh + 1, most_loads);
    } else if (current.type == MoveType::store) {
      Loads& loads = all_loads[{current.rank, current.size}];
      Sources sources = sources_of(current, loads);
      loads.fresh = 0;
      map.mark(current, !sources.loads.empty());
      if (sources.is_explained) loads.stored.insert(sources.loads.begin(), sources.loads.end());
      if (!sources.loads.empty()) sources_[index] = std::move(sources);
    } else if (writes(current)) {
      const bool moves_bytes = reads(current) && current.type != MoveType::reduce;
      map.mark(current, moves_bytes ? map.holds_any_data(current) : current.type != MoveType::set);
    }
  }
}

FlowGraph::Sources FlowGraph::sources_of(const Move& store, const Loads& loads) const {
  const auto last = [&](std::size_t count) {
    return std::vector<int>(loads.latest.end() - static_cast<std::ptrdiff_t>(count), loads.latest.end());
  };
  const auto folds = [&](std::size_t count) {
    return folds_to(transformed(last(count), [&](int load) { return values(move(load)); }), values(store));
  };
  const Call& call = place_.call();
  const Scalar& scalar = *place_.spot().scalar;
  const bool may_fold =
      call.operation->reduces() && !place_.op_selects() &&
      (is_user_op(call.op) ||
       (store.size <= scalar.size && store.size >= scalar.fields.back().offset + scalar.fields.back().value_bytes));
  // Narrow values, and the factors of a product, are often equal by chance.
  const bool is_telling = store.size >= 4 && !(may_fold && call.op == Op::prod);
  if (may_fold && loads.fresh > 1) {
    if (folds(loads.fresh)) return {last(loads.fresh), true};
    if (!is_telling) return {last(loads.fresh)};
  }
  constexpr std::size_t longest_copy = 8;
  const std::size_t reach = std::min(loads.latest.size(), std::max(loads.fresh, longest_copy));
  for (std::size_t age = 0; age < reach; ++age) {
    const int load = loads.latest[loads.latest.size() - 1 - age];
    const std::span<const std::byte> loaded = values(move(load));
    const bool may_be_kept = place_.op_selects() ? age < loads.fresh : is_telling || !loads.stored.contains(load);
    if (!may_be_kept || !std::equal(loaded.begin(), loaded.end(), values(store).begin())) continue;
    // Two operands have gone in and one comes out: that is another op, such as a maximum.
    if (may_fold && loads.fresh > 2) break;
    return {{load}, true};
  }
  // A variable may gather operands over several stores, as in a scan.
  const bool keeps_all = call.op == Op::sum || call.op == Op::bxor || is_user_op(call.op);
  for (std::size_t count = 2; may_fold && is_telling && keeps_all && loads.fresh > 0 && count <= loads.latest.size();
       ++count) {
    if (folds(count)) return {last(count), true};
  }
  return {last(loads.fresh)};
}

std::span<const std::byte> FlowGraph::values(const Move& move, int part) const {
  return std::span(flow_.values).subspan(move.values + part * move.size, move.size);
}

bool FlowGraph::folds_to(const std::vector<std::span<const std::byte>>& operands,
                         std::span<const std::byte> result) const {
  const Call& call = place_.call();
  // The user ops work on each byte by itself.
  const Scalar& scalar = is_user_op(call.op) ? scalar_named("byte") : *place_.spot().scalar;
  const std::int64_t count = is_user_op(call.op) ? std::ssize(result) : 1;
  const auto padded = [&](std::span<const std::byte> bytes) {
    std::vector<std::byte> whole(bytes.begin(), bytes.end());
    whole.resize(count * scalar.size);
    return whole;
  };
  std::vector<std::byte> total = padded(operands.front());
  for (auto next = operands.begin() + 1; next != operands.end(); ++next)
    fold(call.op, scalar, total.data(), padded(*next).data(), total.data(), count);
  return first_difference(scalar, likeness_of_results(call), 1, total.data(), padded(result).data(), count) < 0;
}

bool FlowGraph::is_reduced_rightly(const Move& reduction, std::size_t at) const {
  if (!place_.call().operation->reduces()) {
    // Blocks can be gathered by reducing buffers that are zero elsewhere.
    const auto byte = [&](int part) { return values(reduction, part)[at]; };
    return (byte(0) == std::byte{} || byte(1) == std::byte{}) && byte(2) == (byte(0) | byte(1));
  }
  const std::size_t size = is_user_op(place_.call().op) ? 1 : place_.spot().scalar->size;
  const std::size_t first = at - at % size;
  const auto part = [&](int number) {
    return values(reduction, number).subspan(first, std::min(size, reduction.size - first));
  };
  return folds_to({part(0), part(1)}, part(2));
}

int FlowGraph::find_move(Move::Type type, int rank, std::int64_t call) const {
  const auto found = std::ranges::find_if(
      flow_.moves, [&](const Move& each) { return each.type == type && each.rank == rank && each.other == call; });
  return found == flow_.moves.end() ? -1 : static_cast<int>(found - flow_.moves.begin());
}

bool FlowGraph::has_begun(std::int64_t call, int index) const {
  return std::ranges::any_of(buffers_, [&](int filled) {
    return filled < index && move(filled).rank == move(index).rank && move(filled).other == call;
  });
}

const Move* FlowGraph::buffer_at(std::uint64_t address, int time) const {
  const auto found = std::find_if(buffers_.rbegin(), buffers_.rend(), [&](int index) {
    return index <= time && covers(move(index).to, move(index), address);
  });
  return found == buffers_.rend() ? nullptr : &move(*found);
}

Lineage FlowGraph::read(std::uint64_t address, int time, std::byte value, int& budget) const {
  int index = --budget > 0 ? time - 1 : -1;
  while (index >= 0 && !(writes(move(index)) && covers(move(index).to, move(index), address))) --index;
  if (index >= 0) {
    const Move& writer = move(index);
    const std::byte written = writer.type == MoveType::allocate || writer.type == MoveType::set
                                  ? static_cast<std::byte>(writer.other)
                                  : values(writer, writer.type == MoveType::reduce ? 2 : 0)[address - writer.to];
    if (written == value) return written_by(index, address, budget);
  }
  return {-1, address, {}, {Origin()}};
}

Lineage FlowGraph::written_by(int index, std::uint64_t address, int& budget) const {
  const Move& writer = move(index);
  const std::uint64_t at = address - writer.to;
  Lineage byte{index, address};
  if (fills_buffer(writer)) {
    byte.origins = {origin_at(place_.c(), writer.other, writer.rank,
                              writer.type == MoveType::send_buffer ? Side::send : Side::receive,
                              static_cast<std::int64_t>(address - writer.from))};
  } else if (reads(writer)) {
    byte.parents.push_back(read(writer.from + at, index, values(writer)[at], budget));
    if (writer.type == MoveType::reduce) {
      byte.parents.push_back(read(address, index, values(writer, 1)[at], budget));
      byte.is_miscomputed = !is_reduced_rightly(writer, at);
    }
  } else if (const auto sources = sources_.find(index); sources != sources_.end()) {
    for (const int load : sources->second.loads)
      byte.parents.emplace_back(read(move(load).from + at, load, values(move(load))[at], budget)).loaded_by = load;
    byte.is_miscomputed = !sources->second.is_explained;
  } else {
    // A zero, or the one that a product starts from, is a constant. Any other number may have come from a variable.
    const bool is_constant = writer.type != MoveType::store ||
                             std::ranges::count(values(writer), std::byte{}) == writer.size ||
                             (place_.call().operation->reduces() && place_.call().op == Op::prod &&
                              folds_to({values(writer), values(writer)}, values(writer)));
    const Origin::Type type = is_constant ? Origin::Type::constant : Origin::Type::unseen;
    byte.origins = {
        {writer.type == MoveType::allocate ? Origin::Type::unset : type, place_.former().call, writer.rank}};
  }
  if (byte.is_miscomputed) byte.miscomputing_moves[index] = byte.parents.size();
  for (const Lineage& parent : byte.parents) {
    append(byte.origins, parent.origins);
    byte.miscomputing_moves.insert(parent.miscomputing_moves.begin(), parent.miscomputing_moves.end());
  }
  return byte;
}

std::optional<Lineage> FlowGraph::lineage_of_result(const ResultPlace& place, std::byte found) const {
  const int filled = find_move(MoveType::receive_buffer, place.former().rank, place.former().call);
  const int verified = find_move(MoveType::verify, place.former().rank, place.former().call);
  if (filled < 0 || verified < 0) return std::nullopt;
  int budget = most_ancestors;
  return read(move(filled).from + place.spot().address, verified, found, budget);
}

Lineage FlowGraph::lineage_of(const Holder& holder) const {
  int budget = most_ancestors;
  return written_by(holder.move, holder.address, budget);
}

std::vector<Holder> FlowGraph::holders_of(const Origin& input) const {
  const Call& call = call_at(place_.c(), input.call);
  const CommShape shape = place_.c().shape();
  const bool is_in_place = passes_in_place(call, input.rank, Side::send);
  const int filled = find_move(is_in_place ? MoveType::receive_buffer : MoveType::send_buffer, input.rank, input.call);
  if (filled < 0) return {};
  const Layout layout =
      is_in_place ? in_place_input(call, shape, input.rank) : layout_of(call, shape, input.rank, Side::send);
  const std::uint64_t start = move(filled).from + spot_in(layout.blocks.at(input.block), input.offset).address;

  std::vector<Holder> holders = {{filled, start}};
  std::map<std::uint64_t, int> live = {{start, 0}};  // a holder, by address
  std::map<int, int> loaded;                         // a holder, by load
  std::set<std::pair<int, int>> readers;             // ranks and sites
  std::set<int> finished_ranks;
  for (int index = filled + 1; index < std::ssize(flow_.moves) && std::ssize(holders) < most_ancestors; ++index) {
    const Move& current = move(index);
    if (current.type == MoveType::verify && current.other == input.call) finished_ranks.insert(current.rank);
    if (finished_ranks.contains(current.rank)) continue;
    std::map<std::uint64_t, int> made;  // parents, by the address of the new holder
    if (reads(current)) {
      auto next = live.lower_bound(current.from);
      for (; next != live.end() && covers(current.from, current, next->first); ++next) {
        readers.insert({current.rank, current.site});
        if (current.type != MoveType::load) made[current.to + (next->first - current.from)] = next->second;
        if (current.type == MoveType::load) holders[loaded[index] = next->second].is_loaded = true;
      }
      // What lies before the start of a block is another block.
      if (next != live.end() && next->first == current.from + current.size && current.type != MoveType::receive &&
          (current.size == 0 || input.offset > 0))
        holders[next->second].stopped_short = index;
    } else if (const auto sources = sources_.find(index); sources != sources_.end()) {
      for (const int load : sources->second.loads) {
        if (loaded.contains(load)) made[current.to + (holders[loaded[load]].address - move(load).from)] = loaded[load];
      }
    }
    for (const auto& [address, parent] : made) holders[parent].is_passed_on = true;
    for (auto next = live.lower_bound(current.to);
         writes(current) && next != live.end() && covers(current.to, current, next->first); next = live.erase(next)) {
      if (current.type == MoveType::reduce) {
        holders[next->second].is_passed_on = true;
        made.insert(*next);
      } else if (!made.contains(next->first) && !fills_buffer(current) && current.type != MoveType::allocate) {
        holders[next->second].overwritten_by = index;
      }
    }
    for (const auto& [address, parent] : made) {
      live[address] = static_cast<int>(holders.size());
      holders.push_back({index, address, parent});
    }
  }
  // A loop that gets to it in its next round has not stopped short.
  for (Holder& each : holders) {
    if (each.stopped_short >= 0 && readers.contains({move(each.stopped_short).rank, move(each.stopped_short).site}))
      each.stopped_short = -1;
  }
  return holders;
}

}  // namespace collcheck
