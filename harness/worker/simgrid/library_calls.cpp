#include "worker/simgrid/library_calls.hpp"

#include <cxxabi.h>
#include <fmt/core.h>

#include "worker/simgrid/callers.hpp"
#include "worker/simgrid/debugger.hpp"
#include "worker/simgrid/speedups.hpp"

namespace collcheck::sim {
namespace {

template <auto Function>
void mark_calls_of() {
  // Not every build of SimGrid calls every one of these.
  using Pointer = decltype(Function);
  const Pointer marking = []<class... Args>(Args... args) {
    const LibraryCall call(__builtin_return_address(0));
    return Function(args...);
  };
  hook_if_called(code_address(Function), code_address(marking));
}

template <auto... Function>
void mark_calls() {
  (mark_calls_of<Function>(), ...);
}

int on_wait(MPI_Request* request, MPI_Status* status) {
  const LibraryCall call(__builtin_return_address(0));
  const Scoped awaited(running->awaited, {request, 1});
  return wait_for(request, status);
}

int on_waitany(int count, MPI_Request* requests, MPI_Status* status) {
  const LibraryCall call(__builtin_return_address(0));
  const Scoped awaited(running->awaited, {requests, static_cast<std::size_t>(std::max(count, 0))});
  return smpi::Request::waitany(count, requests, status);
}

int on_waitall(int count, MPI_Request* requests, MPI_Status* statuses) {
  const LibraryCall call(__builtin_return_address(0));
  const Scoped awaited(running->awaited, {requests, static_cast<std::size_t>(std::max(count, 0))});
  // SimGrid's own goes through the whole list for each request.
  for (int index = 0; index < count && is_world_large() && statuses == MPI_STATUSES_IGNORE; ++index) {
    const Transfer* transfer = transfer_of(requests[index]);
    if (transfer != nullptr && transfer->active && !transfer->is_one_sided() && !transfer->is_collective())
      wait_for(&requests[index], MPI_STATUS_IGNORE);
  }
  return smpi::Request::waitall(count, requests, statuses);
}

int on_test(MPI_Request* request, MPI_Status* status, int* flag) {
  const LibraryCall call(__builtin_return_address(0));
  if (Transfer* transfer = transfer_of(*request)) transfer->polled_at = yields;
  return smpi::Request::test(request, status, flag);
}

MPI_Comm on_split(smpi::Comm* self, int color, int key) {
  const LibraryCall call(__builtin_return_address(0));
  MPI_Comm made = self->split(color, key);
  if (call.is_from_stock_code() && made != MPI_COMM_NULL) note_stock_handle(Sort::communicator, made);
  return made;
}

int on_dup(smpi::Comm* self, MPI_Comm* made) {
  const LibraryCall call(__builtin_return_address(0));
  const int code = self->dup(made);
  if (call.is_from_stock_code()) note_stock_handle(Sort::communicator, *made);
  return code;
}

// SimGrid calls this just before it deletes a communicator.
void on_comm_end(smpi::Comm* self) {
  forget_stock_handle(Sort::communicator, self);
  forget_message_counts(self);
  self->cleanup_smp();
}

// SimGrid would take the target's window from past the end of a table, and do whatever the bytes there lead to.
int on_put(smpi::Win* self, const void* from, int count, MPI_Datatype type, int target, MPI_Aint displacement,
           int target_count, MPI_Datatype target_type, MPI_Request* request) {
  const LibraryCall call(__builtin_return_address(0));
  if (const int ranks = self->comm()->size(); call.is_from_stock_code() && (target < 0 || target >= ranks)) {
    const std::string what = fmt::format("puts data into the window of rank {}, but there are only {}", target, ranks);
    running->report_and_stop(running->symptom(Kind::crash, what, Role::called, running->current_site()));
  }
  return self->put(from, count, type, target, displacement, target_count, target_type, request);
}

void on_throw(void* exception, std::type_info* type, void (*destructor)(void*)) {
  if (running != nullptr && world->is_stock) {
    running->thrown_at = running->site != nullptr ? *running->site : stock_caller(__builtin_return_address(0)).frames;
    pass_site(running->thrown_at);
  }
  abi::__cxa_throw(exception, type, destructor);
}

}  // namespace

void LibraryCall::enter(const void* return_address) {
  rank_ = running;
  rank_->site = &site_.emplace(stock_caller(return_address).frames);
  pass_site(*site_);
}

void hook_library_calls() {
  using smpi::Request;
  mark_calls<&Request::send, &Request::ssend, &Request::bsend, &Request::isend, &Request::issend, &Request::send_init,
             &Request::isend_init, &Request::ssend_init, &Request::recv, &Request::irecv, &Request::recv_init,
             &Request::irecv_init, &Request::sendrecv, &Request::startall, &Request::probe, &Request::iprobe>();
  hook(&Request::wait, &on_wait);
  hook(&Request::waitall, &on_waitall);
  hook(&Request::waitany, &on_waitany);
  hook(&Request::test, &on_test);
  hook(&smpi::Comm::split, &on_split);
  hook(&smpi::Comm::dup, &on_dup);
  hook(&smpi::Comm::cleanup_smp, &on_comm_end);
  hook(&smpi::Win::put, &on_put);
  simgrid_library().redirect("__cxa_throw", code_address(&on_throw));
}

}  // namespace collcheck::sim
