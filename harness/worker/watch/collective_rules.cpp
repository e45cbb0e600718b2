#include <fmt/core.h>

#include "worker/check/agreement.hpp"
#include "worker/watch/argument_rules.hpp"
#include "worker/watch/collective_call.hpp"
#include "worker/watch/rules.hpp"

namespace collcheck::watch {
namespace {

Arguments arguments_of(const MpiCall& call) {
  Arguments given;
  LargeCounts large;
  const Collective& collective = *call.row.operation.collective;
  for (std::size_t position = 0; position < collective.parameters.length; ++position) {
    const Parameter parameter = collective.parameters.items.at(position);
    std::apply(
        [&, index = std::size_t{0}](auto... members) mutable {
          ((index++ == static_cast<std::size_t>(parameter)
                ? void(given.*members = call.get<std::remove_reference_t<decltype(given.*members)>>(position))
                : void()),
           ...);
        },
        signature::members);
    if (parameter == Parameter::sendcount) large.sendcount = call.count(position);
    if (parameter == Parameter::recvcount) large.recvcount = call.count(position);
    if (parameter == Parameter::count) large.count = call.count(position);
  }
  if (call.row.is_large) given.large = large;
  return given;
}

// The buffers of one call, as far as they are significant on the running rank.
class Buffers {
 public:
  explicit Buffers(const CollectiveCall& call) : call_(call) {
    const Collective& collective = call.collective;
    const auto at_root = [&](InPlace rule) { return collective.in_place == rule && call.comm.rank == call.given.root; };
    const bool sends_in_place = call.is_in_place(Side::send);
    const bool receives_in_place = call.is_in_place(Side::receive);
    require((!sends_in_place || collective.in_place == InPlace::all_for_send || at_root(InPlace::root_for_send)) &&
                (!receives_in_place || at_root(InPlace::root_for_receive)) &&
                !(call.comm.remote_size > 0 && (sends_in_place || receives_in_place)),
            "with MPI_IN_PLACE where MPI does not allow it");
    if (!collective.moves_data()) return;
    const bool sends = call.is_significant(Side::send);
    if (sends && (!sends_in_place || collective.reduces())) (sends_in_place ? written : read) = elements_on(Side::send);
    const bool has_no_result = (collective.takes(Parameter::buffer) && sends) ||
                               (collective.reduces() && sends_in_place) ||
                               (collective.wiring == &wiring::all_below_self && call.comm.rank == 0);
    if (call.is_significant(Side::receive) && !receives_in_place && !has_no_result)
      written = elements_on(Side::receive);
    if (!collective.reduces() || (read.empty() && written.empty())) return;
    check_handle({Sort::op, value_of(call.given.op)});
    check_op_on_type(call.given.op, call.given.datatype);
  }

  std::vector<Elements> read;
  std::vector<Elements> written;
  std::vector<Elements> lists;  // of counts, displacements and types

 private:
  void add_list(const void* items, std::size_t item_size, int length) {
    const std::span bytes =
        checked_list(static_cast<const std::byte*>(items), length * static_cast<std::int64_t>(item_size));
    lists.push_back({bytes.data(), &library().map_of(MPI_BYTE), std::ssize(bytes)});
  }

  // In a topology, some blocks belong to neighbours that are not there.
  [[nodiscard]] std::vector<int> used_blocks(Side side, int all) const {
    std::set<int> used;
    for (int block = 0; block < all && !call_.collective.is_neighbourhood(); ++block) used.insert(used.end(), block);
    for (const Edge& edge : call_.collective.is_neighbourhood() ? call_.edges_on(side) : std::vector<Edge>())
      used.insert(side == Side::send ? edge.send_block : edge.receive_block);
    return {used.begin(), used.end()};
  }

  std::vector<Elements> elements_on(Side side) {
    const Collective& collective = call_.collective;
    const bool is_send = side == Side::send;
    const int all = (is_send ? collective.send : collective.receive)
                        .blocks(collective.reduces() ? call_.comm.size : call_.comm.peers());
    const bool is_ragged = collective.reduces()
                               ? is_send && collective.takes(Parameter::recvcounts)
                               : collective.takes(is_send ? Parameter::sendcounts : Parameter::recvcounts);
    const Blocks blocks = call_.blocks_on(side);
    if (!is_ragged && !collective.is_neighbourhood()) {
      Elements whole = checked_elements(blocks.buffer, blocks.count, blocks.type);
      whole.count *= all;
      return {whole};
    }
    const std::vector<int> used = used_blocks(side, all);
    const int length = used.empty() ? 0 : used.back() + 1;
    if (is_ragged) add_list(blocks.counts, blocks.has_wide_counts ? sizeof(MPI_Count) : sizeof(int), length);
    if (is_ragged && !collective.reduces())
      add_list(blocks.displacements, blocks.has_wide_displacements ? sizeof(MPI_Aint) : sizeof(int), length);
    if (collective.has_type_lists()) add_list(blocks.types, sizeof(MPI_Datatype[1]), length);
    std::vector<Elements> each;
    for (const int block : used) {
      MPI_Datatype type = blocks.types != nullptr ? blocks.types[block] : blocks.type;
      if (blocks.types != nullptr && blocks.count_at(block) == 0 && type == MPI_DATATYPE_NULL) continue;
      const Elements elements = checked_elements(blocks.buffer, blocks.count_at(block), type);
      if (collective.reduces() && !each.empty()) {
        each.back().count += elements.count;
      } else {
        each.push_back({blocks.at(block).address, elements.map, elements.count});
      }
    }
    return each;
  }

  const CollectiveCall& call_;
};

// The two groups of an intercommunicator rightly differ in all of these.
Terms terms_of(const CollectiveCall& call) {
  const Collective& collective = call.collective;
  if (call.comm.remote_size > 0) return {};
  // The standard asks it of every rank, except in the scans and in MPI_Reduce_scatter.
  const bool is_for_all = collective.in_place == InPlace::all_for_send && collective.wiring == &wiring::all_to_all &&
                          !(collective.reduces() && collective.is_ragged());
  const char* op = predefined_name(call.given.op);
  return {call.given.root, op != nullptr ? op : "a user's op",
          collective.reduces() ? call.blocks_on(Side::send).count : 0, is_for_all && call.is_in_place(Side::send)};
}

// Two neighbours may have several edges, and a group does not know how the other cuts up a reduced vector.
std::vector<Amount> amounts_of(const CollectiveCall& call) {
  const Collective& collective = call.collective;
  std::vector<Amount> amounts;
  if (call.comm.processes == nullptr || collective.is_neighbourhood() || !collective.moves_data() ||
      (call.comm.remote_size > 0 && collective.reduces() && collective.send.holds == Holds::each))
    return amounts;
  for (const Side side : {Side::send, Side::receive}) {
    for (const Edge& edge : call.edges_on(side)) {
      const int peer = side == Side::send ? edge.receiver : edge.sender;
      if (peer == call.comm.rank && call.keeps_own_block()) continue;
      const Piece piece = call.piece_on(side, edge);
      MPI_Datatype type = piece.count == 0 ? MPI_BYTE : piece.type;
      amounts.push_back(amount_of(library().map_of(type), piece.count * library().size_of(type),
                                  (*call.comm.processes)[peer], side == Side::send));
    }
  }
  return amounts;
}

}  // namespace

int collective_rule(MpiCall& call) {
  const CollectiveCall own(*call.row.operation.collective, arguments_of(call));
  const int root = own.given.root;
  const bool is_in_roots_group =
      own.comm.remote_size > 0 && own.collective.has_root() && (root == MPI_ROOT || root == MPI_PROC_NULL);
  if (!is_in_roots_group && (root < 0 || root >= own.comm.peers()))
    refuse_call(fmt::format("with root {}, but the ranks are 0 to {}", root, own.comm.peers() - 1));
  require(own.comm.remote_size == 0 || own.collective.scope == Scope::any, "with an intercommunicator");
  if (own.collective.reduces() && own.collective.is_ragged()) checked_list(own.given.recvcounts, own.comm.size);
  Buffers buffers(own);
  if ((call.row.traits & persists) == 0) check_buffers(buffers.read, buffers.written);
  rank().loans.check(rank(), buffers.lists, {.writes = false});
  agree(own.comm, terms_of(own), amounts_of(own));
  buffers.read.insert(buffers.read.end(), buffers.lists.begin(), buffers.lists.end());
  call.pending = {std::move(buffers.read), std::move(buffers.written), {}, true};
  // All that a library calls back in here is an op.
  const Scoped in_op(rank().is_in_op, own.collective.reduces() && !library().sees_transfers);
  auto* request = call.row.operation.form == Form::blocking ? nullptr : call.get<MPI_Request*>(call.last());
  return library().stand_in(call.row.operation, own, request) ? MPI_SUCCESS : call.carry_out();
}

int reduce_local_rule(MpiCall& call) {
  const auto type = call.get<MPI_Datatype>(3);
  const Elements read = checked_elements(call.get<const void*>(0), call.count(2), type);
  const Elements written = checked_elements(call.get<const void*>(1), call.count(2), type);
  check_op_on_type(call.get<MPI_Op>(4), type);
  check_buffers({&read, 1}, {&written, 1});
  const Scoped in_op(rank().is_in_op, !library().sees_transfers);
  return call.carry_out();
}

}  // namespace collcheck::watch
