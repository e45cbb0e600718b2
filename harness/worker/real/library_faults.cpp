#include "worker/real/library_faults.hpp"

#include <fmt/core.h>

#include "common/reference/reference.hpp"
#include "worker/call/user_op.hpp"
#include "worker/process/guarded_buffers.hpp"
#include "worker/real/mpi_errors.hpp"

namespace collcheck::real {
namespace {

// Past the widest vector instruction, with a rest.
constexpr int probed_elements = 131;

// `stretch` elements at a time, since a library may have other code for long vectors.
bool is_wrong_locally(const Call& call, int stretch) {
  Call pair;
  pair.operation = Operation::named("allreduce");
  pair.type = call.type;
  pair.op = call.op;
  pair.count = probed_elements;
  const Reference reference(pair, 2, 0);
  const Scalar& scalar = call.type.scalar();
  std::vector<std::byte> result(reference.input(1, 0),
                                reference.input(1, 0) + std::ptrdiff_t{pair.count} * scalar.size);
  for (int first = 0; first < pair.count; first += stretch) {
    const std::ptrdiff_t offset = std::ptrdiff_t{first} * scalar.size;
    MPI_Reduce_local(reference.input(0, 0) + offset, result.data() + offset, std::min(stretch, pair.count - first),
                     handle_of(scalar), OpHandle(call.op).get());
  }
  return first_difference(scalar, likeness_of_results(pair), 2, reference.expected(0, 0), result.data(), pair.count) >=
         0;
}

// The error of a call without a communicator goes to one of these two, depending on the version of MPI.
bool is_refused(const Call& call) {
  std::array<std::max_align_t, 4> operands{};
  const std::array<MPI_Comm, 2> comms = {MPI_COMM_WORLD, MPI_COMM_SELF};
  for (MPI_Comm comm : comms) MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  const int code =
      MPI_Reduce_local(operands.data(), &operands[2], 1, handle_of(call.type.scalar()), OpHandle(call.op).get());
  std::ranges::for_each(comms, report_errors_of);
  return code != MPI_SUCCESS;
}

// The most that one use of the op may be given. Loaded code may pad its vectors.
int longest_operand(const Case& c, const Call& call) {
  if (c.target.family->is_loaded() || call.huge) return probed_elements;
  const int most_blocks = c.intercomm ? c.comm_size() * c.comm_size() : c.comm_size();
  const int blocks = call.operation->name.starts_with("reduce_scatter") ? most_blocks : 1;
  return std::clamp(std::min(call.largest_count(), probed_elements) * blocks, 1, probed_elements);
}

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
  return request == callers_request && std::ranges::all_of(buffers, [](const void* buffer) {
           return buffer == nullptr || buffer == MPI_IN_PLACE || is_guarded_address(buffer);
         });
}

}  // namespace

std::optional<RefusedOp> find_refused_op(const Case& c) {
  for (std::size_t index = 0; index <= c.after.size(); ++index) {
    const Call& call = index < c.after.size() ? c.after[index] : c.call;
    if (!call.operation->reduces() || is_user_op(call.op) || !is_refused(call)) continue;
    return RefusedOp{
        static_cast<std::int64_t>(index),
        fmt::format("the library's own MPI_Reduce_local refuses {} on {}", name_of(call.op), call.type.scalar().name)};
  }
  return std::nullopt;
}

std::optional<std::string> find_wrong_op(const Case& c) {
  for (std::size_t index = 0; index <= c.after.size(); ++index) {
    const Call& call = index < c.after.size() ? c.after[index] : c.call;
    if (call.operation->reduces() && !is_user_op(call.op) && is_wrong_locally(call, longest_operand(c, call)))
      return fmt::format("the library's own MPI_Reduce_local gets {} on {} wrong", name_of(call.op),
                         call.type.scalar().name);
  }
  return std::nullopt;
}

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
