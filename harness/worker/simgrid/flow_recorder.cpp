#include "worker/simgrid/flow_recorder.hpp"

#include "worker/simgrid/callers.hpp"

namespace collcheck::sim::flow {
namespace {

using Type = Move::Type;

// A message's address is this, plus the place of its bytes among the values.
constexpr std::uint64_t first_message_address = std::uint64_t{1} << 62;

struct Stretch {
  std::uint64_t address;
  std::int64_t size;
};

// Memory that is about to be written, and the place among the values for what it will hold.
struct Awaited {
  Stretch memory;
  std::int64_t values;
};

struct Recording {
  std::map<decltype(Frames::addresses), int> sites;
  std::map<const Rank*, int> latest_receive_sites;
  std::vector<Awaited> awaited;
} recording;

Flow& record() { return world->trace.flow; }

std::uint64_t number(const void* address) { return reinterpret_cast<std::uint64_t>(address); }

// Only the moves of checked code are recorded.
bool is_ready_for_move() {
  if (running == nullptr || !running->is_checked() || running->is_in_op) return false;
  settle();
  return true;
}

int site_at(const Frames& frames) {
  const auto [entry, is_new] = recording.sites.try_emplace(frames.addresses, static_cast<int>(recording.sites.size()));
  if (is_new) record().sites.push_back(to_stack(frames));
  return entry->second;
}

// Loaded code's sites usually lack their callers, which are dear to find.
int site_with_callers(const Frames& frames) {
  if (frames.depth != 1) return site_at(frames);
  const Frames whole = checked_caller(frames.addresses[0]);
  return site_at(whole.depth > 0 ? whole : frames);
}

// A nonblocking collective folds what it has received inside the caller's own wait.
int site_of_running_call() {
  if (running->site != nullptr) return site_with_callers(*running->site);
  return recording.latest_receive_sites.try_emplace(running, site_at({})).first->second;
}

// False once the recording has been given up.
bool has_room_for(std::int64_t bytes) {
  if (!is_on) return false;
  is_on = record().moves.size() < Flow::most_moves &&
          record().values.size() + static_cast<std::size_t>(bytes) <= Flow::most_values;
  if (!is_on) record() = {};
  return is_on;
}

void keep_values(Stretch memory) {
  const auto* first = reinterpret_cast<const std::byte*>(memory.address);
  record().values.insert(record().values.end(), first, first + memory.size);
}

void await_values(Stretch memory) {
  recording.awaited.push_back({memory, std::ssize(record().values)});
  record().values.resize(record().values.size() + static_cast<std::size_t>(memory.size));
}

void add(Move move) {
  if (!has_room_for(move.type == Type::allocate || move.type == Type::set ? 0 : 3 * move.size)) return;
  if (move.type != Type::receive) move.values = std::ssize(record().values);
  record().moves.push_back(move);
  const Stretch from{move.from, move.size};
  const Stretch to{move.to, move.size};
  if (move.type == Type::copy || move.type == Type::send || move.type == Type::load || move.type == Type::reduce)
    keep_values(from);
  if (move.type == Type::send_buffer || move.type == Type::receive_buffer || move.type == Type::reduce) keep_values(to);
  if (move.type == Type::store || move.type == Type::reduce) await_values(to);
}

// A move of nothing has a stretch too: it may be the very mistake.
std::vector<Stretch> stretches_of(const void* origin, const TypeMap& map, std::int64_t bytes) {
  const std::uint64_t base = origin == MPI_BOTTOM ? 0 : number(origin);
  std::vector<Stretch> stretches;
  map.for_each_run(bytes, [&](const ScalarRun& run) {
    const Stretch next{base + static_cast<std::uint64_t>(run.offset), std::min(run.bytes(), bytes)};
    bytes -= next.size;
    if (stretches.empty() ||
        stretches.back().address + static_cast<std::uint64_t>(stretches.back().size) != next.address)
      stretches.push_back({next.address, 0});
    stretches.back().size += next.size;
  });
  if (stretches.empty()) stretches.push_back({base + static_cast<std::uint64_t>(map.data_range(1).low), 0});
  return stretches;
}

// One move for each part that is adjacent on both sides.
void add_parts(Move move, std::vector<Stretch> sources, std::vector<Stretch> targets) {
  for (auto from = sources.begin(), to = targets.begin(); from != sources.end() && to != targets.end();) {
    move.from = from->address;
    move.to = to->address;
    move.size = std::min(from->size, to->size);
    if (move.type == Type::receive) move.values = static_cast<std::int64_t>(move.from - first_message_address);
    add(move);
    for (auto* side : {&from, &to}) {
      (*side)->address += static_cast<std::uint64_t>(move.size);
      if (((*side)->size -= move.size) == 0) ++*side;
    }
  }
}

std::vector<Stretch> message_at(std::int64_t values, std::int64_t bytes) {
  return {{first_message_address + static_cast<std::uint64_t>(values), bytes}};
}

}  // namespace

void begin() {
  // A tool would object to the recorder's own reads.
  is_on = world->options.flow && !memory_tool;
  if (is_on) recording = {};
}

void settle() {
  for (const auto& [memory, values] : std::exchange(recording.awaited, {}))
    std::copy_n(reinterpret_cast<const std::byte*>(memory.address), memory.size, record().values.begin() + values);
}

void filled(const RankBuffers& buffers, std::int64_t call) {
  settle();
  const int site = site_at({});
  for (const Side side : {Side::send, Side::receive}) {
    const RankBuffer& buffer = buffers.buffer(side);
    if (buffer.use == BufferUse::absent) continue;
    add({side == Side::send ? Type::send_buffer : Type::receive_buffer, running->rank, site, static_cast<int>(call),
         number(buffer.origin()), number(buffer.memory), buffer.layout.range.size()});
  }
}

void completed(std::int64_t call) {
  settle();
  add({Type::verify, running->rank, site_at({}), static_cast<int>(call)});
}

void fills(Move::Type type, const void* to, std::size_t size, int value, const Frames& site) {
  if (!is_ready_for_move()) return;
  add({type, running->rank, site_with_callers(site), value, 0, number(to), static_cast<std::int64_t>(size)});
}

void accesses(const void* address, std::size_t size, bool writes, const void* return_address) {
  if (!is_ready_for_move()) return;
  const Frames site(return_address);
  const auto bytes = static_cast<std::int64_t>(size);
  add(writes ? Move{Type::store, running->rank, site_with_callers(site), 0, 0, number(address), bytes}
             : Move{Type::load, running->rank, site_at(site), 0, number(address), 0, bytes});
}

void copies(const void* from, const void* to, std::size_t size, const void* return_address) {
  if (from == to || !is_ready_for_move()) return;
  add({Type::copy, running->rank, site_with_callers(Frames(return_address)), 0, number(from), number(to),
       static_cast<std::int64_t>(size)});
}

void moves(Type type, const void* from, const TypeMap& from_map, const void* to, const TypeMap& to_map,
           std::int64_t bytes) {
  if (bytes < 0 || !is_ready_for_move()) return;
  std::vector<Stretch> sources = stretches_of(from, from_map, bytes);
  std::vector<Stretch> targets = stretches_of(to, to_map, bytes);
  // A pair is folded as one value, whatever padding lies inside it.
  const bool is_of_pairs = type == Type::reduce && &from_map == &to_map && !world->c.call.type.is_derived() &&
                           !from_map.is_dense() && from_map.extent() == world->c.call.type.map().extent();
  if (is_of_pairs && bytes > 0) {
    sources = {{number(from), from_map.data_range(bytes / from_map.size()).high}};
    targets = {{number(to), sources.front().size}};
  }
  add_parts({type, running->rank, site_of_running_call()}, std::move(sources), std::move(targets));
}

void posts(Transfer& transfer) {
  transfer.flow_values = transfer.flow_site = -1;
  if (!transfer.is_checked || transfer.is_collective() || transfer.buffer == MPI_IN_PLACE) return;
  settle();
  transfer.flow_site = site_with_callers(transfer.site);
  const Rank* peer = rank_of_actor(transfer.peer);
  if (!transfer.sends() || peer == nullptr || transfer.buffer == nullptr) return;
  transfer.flow_values = std::ssize(record().values);
  add_parts({Type::send, transfer.rank->rank, transfer.flow_site, peer->rank},
            stretches_of(transfer.buffer, *transfer.map, transfer.bytes),
            message_at(transfer.flow_values, transfer.bytes));
}

void finishes(Transfer& transfer) {
  if (!transfer.receives() || transfer.flow_site < 0 || transfer.flow_values < 0) return;
  settle();
  recording.latest_receive_sites[transfer.rank] = transfer.flow_site;
  add_parts({Type::receive, transfer.rank->rank, transfer.flow_site, transfer.flow_sender},
            message_at(std::exchange(transfer.flow_values, -1), transfer.matched_bytes),
            stretches_of(transfer.buffer, *transfer.map, transfer.matched_bytes));
}

}  // namespace collcheck::sim::flow
