#include "worker/real/stand_ins.hpp"

#include "common/reference/fold.hpp"
#include "worker/call/user_op.hpp"
#include "worker/process/guarded_buffers.hpp"

namespace collcheck::real {
namespace {

using watch::Piece;

constexpr int plain_tag = 32749;

bool is_standing_in() { return watch::current_run()->options.plain_collectives; }

int reduce_plainly(const void* in, void* in_out, int count, MPI_Datatype type, MPI_Op op) {
  const Scalar* scalar = watch::library().facts_of_type(type).scalar;
  for (const Op each : scalar != nullptr ? legal_ops(Datatype(*scalar)) : std::vector<Op>()) {
    if (is_user_op(each) || OpHandle(each).get() != op) continue;
    auto* right = static_cast<std::byte*>(in_out);
    fold(each, *scalar, static_cast<const std::byte*>(in), right, right, count);
    return MPI_SUCCESS;
  }
  return MPI_Reduce_local(in, in_out, count, type, op);
}

void copy_by_message(const Piece& from, const Piece& to) {
  MPI_Sendrecv(from.address, static_cast<int>(from.count), from.type, 0, plain_tag, to.address,
               static_cast<int>(to.count), to.type, 0, plain_tag, MPI_COMM_SELF, MPI_STATUS_IGNORE);
}

void apply_plainly(MPI_Op op, const Piece& in, const Piece& in_out) {
  reduce_plainly(in.address, in_out.address, static_cast<int>(in_out.count), in_out.type, op);
}

// The stand-in is over when it returns. That would hide a mistake with a call's request or memory, unless all of that
// is the caller's.
bool is_all_callers(const Arguments& given, const MPI_Request* request) {
  const std::initializer_list<const void*> buffers = {given.sendbuf,    given.sendcounts, given.sdispls,
                                                      given.sendtypes,  given.buffer,     given.recvbuf,
                                                      given.recvcounts, given.rdispls,    given.recvtypes};
  return request == callers_request && std::all_of(buffers.begin(), buffers.end(), [](const void* buffer) {
           return buffer == nullptr || buffer == MPI_IN_PLACE || is_guarded_address(buffer);
         });
}

}  // namespace

bool stand_in_plainly(Operation operation, const watch::CollectiveCall& call, MPI_Request* request) {
  // A rank of one group does not know how the other cuts up a reduced vector.
  if (!is_standing_in() || call.given.large || operation.form == Form::persistent ||
      (request != nullptr && !is_all_callers(call.given, request)) ||
      (call.collective.reduces() && call.collective.send.holds == Holds::each && call.comm.remote_size > 0))
    return false;
  replaced_functions.insert(operation.mpi_name());
  const watch::PlainCollective plain(call, &copy_by_message, &apply_plainly);
  std::vector<MPI_Request> parts;
  for (const auto& [piece, peer] : plain.receives)
    MPI_Irecv(piece.address, static_cast<int>(piece.count), piece.type, peer, plain_tag, call.given.comm,
              &parts.emplace_back());
  for (const auto& [piece, peer] : plain.sends)
    MPI_Isend(piece.address, static_cast<int>(piece.count), piece.type, peer, plain_tag, call.given.comm,
              &parts.emplace_back());
  for (MPI_Request& part : parts) MPI_Wait(&part, MPI_STATUS_IGNORE);
  plain.fold();
  if (request != nullptr) *request = MPI_REQUEST_NULL;
  return true;
}

int reduce_local_or_plainly(const void* in, void* in_out, int count, MPI_Datatype type, MPI_Op op) {
  if (!is_standing_in()) return MPI_Reduce_local(in, in_out, count, type, op);
  replaced_functions.emplace("MPI_Reduce_local");
  return reduce_plainly(in, in_out, count, type, op);
}

}  // namespace collcheck::real
