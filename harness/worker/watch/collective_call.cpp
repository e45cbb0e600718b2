#include "worker/watch/collective_call.hpp"

namespace collcheck::watch {
namespace {

std::int64_t number_at(const int* list, int index, bool is_wide) {
  return is_wide ? reinterpret_cast<const std::int64_t*>(list)[index] : list[index];
}

}  // namespace

std::int64_t Blocks::count_at(int block) const {
  return counts != nullptr ? number_at(counts, block, has_wide_counts) : count;
}

Piece Blocks::at(int block) const {
  auto* base = static_cast<std::byte*>(buffer == MPI_BOTTOM ? nullptr : const_cast<void*>(buffer));
  std::int64_t before = displacements != nullptr ? number_at(displacements, block, has_wide_displacements)
                        : counts == nullptr      ? block * count
                                                 : 0;
  for (int earlier = 0; displacements == nullptr && counts != nullptr && earlier < block; ++earlier)
    before += count_at(earlier);
  if (types != nullptr) return {base + before, count_at(block), types[block]};
  return {base + (before == 0 ? 0 : before * library().map_of(type).extent()), count_at(block), type};
}

CollectiveCall::CollectiveCall(const Collective& its_collective, const Arguments& arguments)
    : collective(its_collective), given(arguments), comm(library().facts_of_comm(arguments.comm)) {}

std::vector<Edge> CollectiveCall::edges_on(Side side) const {
  if (collective.is_neighbourhood()) return library().neighbour_edges(given.comm, side, collective.send.holds);
  const bool has_far_root = comm.remote_size > 0 && collective.has_root();
  if (has_far_root && given.root == MPI_PROC_NULL) return {};
  const int root = !has_far_root ? given.root : given.root == MPI_ROOT ? comm.rank : comm.size + given.root;
  const CommShape shape =
      comm.remote_size > 0 ? CommShape{comm.size + comm.remote_size, comm.size} : CommShape(comm.size);
  const Pattern pattern = collective.pattern(shape, root);
  return side == Side::send ? pattern.edges_from(comm.rank) : pattern.edges_into(comm.rank);
}

bool CollectiveCall::is_significant(Side side) const {
  const Who who = (side == Side::send ? collective.send : collective.receive).who;
  if (comm.remote_size == 0 || !collective.has_root()) return includes(who, comm.rank, given.root);
  const bool is_roots_alone = !includes(who, 1, 0);
  return given.root != MPI_PROC_NULL && is_roots_alone == (given.root == MPI_ROOT);
}

bool CollectiveCall::is_in_place(Side side) const {
  return is_significant(side) && (side == Side::send ? given.sendbuf : given.recvbuf) == MPI_IN_PLACE;
}

Blocks CollectiveCall::blocks_on(Side side) const {
  const bool is_large = given.large.has_value();
  const LargeCounts counts = given.large.value_or(LargeCounts{given.sendcount, given.recvcount, given.count});
  const bool is_wide = is_large || collective.has_wide_displacements();
  if (!collective.moves_data()) return {};
  if (collective.takes(Parameter::buffer)) return {given.buffer, counts.count, given.datatype};
  if (collective.reduces()) {
    const Blocks input{is_in_place(Side::send) ? given.recvbuf : given.sendbuf,
                       counts.count,
                       given.datatype,
                       given.recvcounts,
                       nullptr,
                       nullptr,
                       is_large};
    return side == Side::send ? input : Blocks{given.recvbuf, input.count_at(comm.rank), given.datatype};
  }
  if (side == Side::send && !is_in_place(side))
    return {given.sendbuf, counts.sendcount, given.sendtype, given.sendcounts,
            given.sdispls, given.sendtypes,  is_large,       is_wide};
  return {given.recvbuf, counts.recvcount, given.recvtype, given.recvcounts,
          given.rdispls, given.recvtypes,  is_large,       is_wide};
}

Piece CollectiveCall::piece_on(Side side, const Edge& edge) const {
  const bool has_one = (side == Side::send ? collective.send : collective.receive).holds != Holds::each;
  if (side == Side::receive) return blocks_on(side).at(has_one ? 0 : edge.receive_block);
  return blocks_on(side).at(!has_one ? edge.send_block : keeps_own_block() ? comm.rank : 0);
}

PlainCollective::PlainCollective(const CollectiveCall& call, Copy copy, Apply apply)
    : copy_(copy), apply_(apply), op_(call.given.op) {
  const bool skips_itself = call.keeps_own_block();
  for (const Edge& edge : call.edges_on(Side::receive)) {
    if (skips_itself && edge.sender == call.comm.rank) continue;
    const Piece place = call.piece_on(Side::receive, edge);
    if (call.collective.reduces()) result_ = place;
    receives.push_back({call.collective.reduces() ? scratch_like(place) : place, call.peer_of(edge.sender)});
  }
  const bool is_overwritten = skips_itself && call.is_in_place(Side::send) && call.collective.send.holds == Holds::each;
  for (const Edge& edge : call.edges_on(Side::send)) {
    if (skips_itself && edge.receiver == call.comm.rank) continue;
    const Piece piece = call.piece_on(Side::send, edge);
    sends.push_back({is_overwritten ? scratch_like(piece) : piece, call.peer_of(edge.receiver)});
    if (is_overwritten) copy_(piece, sends.back().piece);
  }
}

void PlainCollective::fold() const {
  if (result_.count == 0) return;
  const Piece& total = receives.back().piece;
  for (auto left = std::next(receives.rbegin()); left != receives.rend(); ++left) apply_(op_, left->piece, total);
  copy_(total, result_);
}

Piece PlainCollective::scratch_like(const Piece& piece) {
  const ByteRange range = library().map_of(piece.type).storage_range(piece.count);
  return {scratch_.emplace_back(range.size() + 1).data() - range.low, piece.count, piece.type};
}

}  // namespace collcheck::watch
