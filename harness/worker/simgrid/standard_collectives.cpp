#include "worker/simgrid/standard_collectives.hpp"

#include <map>
#include <memory>

#include "common/basics/random.hpp"
#include "worker/simgrid/hooks.hpp"
#include "worker/simgrid/speedups.hpp"
#include "worker/simgrid/transfers.hpp"
#include "worker/simgrid/type_repair.hpp"
#include "worker/watch/collective_call.hpp"

namespace collcheck::sim {
namespace {

using watch::Piece;

void copy_piece(const Piece& from, const Piece& to) {
  checked_copy(from.address, static_cast<int>(from.count), from.type, to.address, static_cast<int>(to.count), to.type);
}

void apply_to_piece(MPI_Op op, const Piece& in, const Piece& in_out) {
  const int count = static_cast<int>(in_out.count);
  checked_apply(op, in.address, in_out.address, &count, in_out.type);
}

// One rank's part in one call. It is folded before its requests are freed, since they keep the datatype alive.
struct Exchange : watch::PlainCollective {
  Exchange(const Collective& collective, const Arguments& given)
      : PlainCollective({collective, given}, &copy_piece, &apply_to_piece), applied_op(given.op) {
    for (const auto& [piece, peer] : receives)
      requests.push_back(smpi::Request::irecv_init(piece.address, static_cast<int>(piece.count), piece.type, peer,
                                                   standard_tag, given.comm));
    // A barrier waits for everybody anyway, and SimGrid takes quadratic time over eager messages.
    const auto send = collective.moves_data() ? &smpi::Request::isend_init : &smpi::Request::ssend_init;
    for (const auto& [piece, peer] : sends)
      requests.push_back(
          send(piece.address, static_cast<int>(piece.count), piece.type, peer, standard_tag, given.comm));
  }

  MPI_Op applied_op;
  // Ranks learn of the end at different times, so one may start its next call while another still polls.
  int late_tests =
      Random({watch::value_of(world->c.data), watch::value_of(running->process), watch::value_of(running->call)})
          .below(4);
  std::vector<MPI_Request> requests;
};

std::map<MPI_Request, std::unique_ptr<Exchange>> pending_exchanges;

int on_finish_parts(MPI_Request* request, int only_test) {
  const auto entry = pending_exchanges.find(*request);
  if (entry == pending_exchanges.end()) return smpi::Request::finish_nbc_requests(request, only_test);
  // A test would sleep once for each part, so it is left for the sends that may or may not need their receives.
  bool awaits_receiver = false;
  if (only_test != 0) {
    for (MPI_Request part : entry->second->requests) {
      const Transfer* transfer = transfer_of(part);
      if (transfer == nullptr || !transfer->unmatched) continue;
      if (transfer->receives()) return 0;
      awaits_receiver = true;
    }
    // So the next test may succeed with no progress in between.
    if (Transfer* whole = transfer_of(*request); whole != nullptr && entry->second->late_tests > 0)
      whole->in_vain_since = -1;
    if (entry->second->late_tests-- > 0) return 0;
  }
  if (smpi::Request::finish_nbc_requests(request, static_cast<int>(awaits_receiver)) == 0) return 0;
  Exchange* exchange = entry->second.get();
  exchange->fold();
  for (MPI_Request& part : exchange->requests) release_request(&part);
  smpi::Op::unref(&exchange->applied_op);
  pending_exchanges.erase(entry);
  return 1;
}

void start_exchange(std::unique_ptr<Exchange> exchange, MPI_Request* request) {
  // What SimGrid allocates for this is not the target's.
  const Frames site = running->current_site();
  const Scoped inside_library(running->site, &site);
  // A broadcast to nobody gives an empty request of the kind that can hold parts.
  smpi::colls::ibcast(nullptr, 0, MPI_BYTE, 0, MPI_COMM_SELF, request, 0);
  // The caller may free the op and the types before the end.
  if (exchange->applied_op != MPI_OP_NULL) exchange->applied_op->ref();
  for (MPI_Request part : exchange->requests) part->ref();
  (*request)->start_nbc_requests(exchange->requests);
  pending_exchanges[*request] = std::move(exchange);
}

const Collective& collective_named(std::string_view name) { return *Operation::named(name).collective; }

}  // namespace

void hook_standard_collectives() { hook(&smpi::Request::finish_nbc_requests, &on_finish_parts); }

int standard_collective(const Collective& collective, const Arguments& arguments, MPI_Request* request) {
  // Two steps through rank 0 instead of a message between every pair, for the two that loaded code calls most.
  if (request == nullptr && (collective.name == "allreduce" || collective.name == "barrier")) {
    Arguments step = arguments;
    if (!collective.moves_data()) step.datatype = MPI_BYTE;
    step.buffer = step.recvbuf;
    standard_collective(collective_named("reduce"), step, nullptr);
    return standard_collective(collective_named("bcast"), step, nullptr);
  }
  auto exchange = std::make_unique<Exchange>(collective, arguments);
  if (request != nullptr) {
    start_exchange(std::move(exchange), request);
    return MPI_SUCCESS;
  }
  std::vector<MPI_Request>& requests = exchange->requests;
  smpi::Request::startall(static_cast<int>(requests.size()), requests.data());
  for (MPI_Request& part : requests) wait_for(&part, MPI_STATUS_IGNORE);
  exchange->fold();
  for (MPI_Request& part : requests) release_request(&part);
  return MPI_SUCCESS;
}

int standard_barrier(MPI_Comm comm, MPI_Request* request) {
  return standard_collective(collective_named("barrier"), {.comm = comm}, request);
}

}  // namespace collcheck::sim
