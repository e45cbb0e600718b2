#include "worker/mpi/loaded_messages.hpp"

#include <algorithm>
#include <cstdint>
#include <span>
#include <tuple>
#include <utility>

#include "worker/process/last_words.hpp"
#include "worker/process/link.hpp"
#include "worker/process/tracked_heap.hpp"

namespace collcheck::real {
namespace {

SendMode send_mode = SendMode::eager;
Traffic pending_traffic = Traffic::none;
MPI_Comm application_comm = MPI_COMM_NULL;
int first_peer = 0;  // as the case numbers its ranks

bool follows_loans = false;

struct Loan {
  MPI_Request request;
  const void* buffer;
  bool is_persistent;
  bool is_active;  // a persistent request has its buffer only from a start to its completion
};
std::vector<Loan> loans;

int start_all(int count, MPI_Request* requests) {
  for (Loan& loan : loans) loan.is_active |= std::count(requests, requests + std::max(0, count), loan.request) > 0;
  return MPI_Startall(count, requests);
}

int start_one(MPI_Request* request) { return start_all(1, request); }

// Its handle may come back as another request's.
int free_request(MPI_Request* request) {
  for (Loan& loan : loans) {
    if (loan.request == *request) loan.request = MPI_REQUEST_NULL;
  }
  return MPI_Request_free(request);
}

// Around a call that may complete any of the requests.
int ending_loans(std::span<MPI_Request> requests, const auto& call) {
  if (!follows_loans) return call();
  const Tracking off(false);
  const std::vector before(requests.begin(), requests.end());
  const int code = [&] {
    const Tracking on(true);
    return call();
  }();
  for (Loan& loan : loans) {
    const auto index = static_cast<std::size_t>(std::find(before.begin(), before.end(), loan.request) - before.begin());
    if (index == before.size() || loan.request == MPI_REQUEST_NULL || !loan.is_active) continue;
    int is_over = static_cast<int>(requests[index] == MPI_REQUEST_NULL);
    if (loan.is_persistent) MPI_Request_get_status(loan.request, &is_over, MPI_STATUS_IGNORE);
    loan.is_active = is_over == 0;
  }
  std::erase_if(loans, [](const Loan& loan) { return !loan.is_active && !loan.is_persistent; });
  return code;
}

template <auto Function, class... Rest>
int completing(MPI_Request* request, Rest... rest) {
  return ending_loans({request, 1}, [&] { return Function(request, rest...); });
}

template <auto Function, class... Rest>
int completing(int count, MPI_Request* requests, Rest... rest) {
  return ending_loans({requests, static_cast<std::size_t>(std::max(0, count))},
                      [&] { return Function(count, requests, rest...); });
}

// What would come of it, a deadlock or a truncated message, would not name the call.
void stop_if_crossing(bool sends, int peer, int tag, MPI_Comm comm) {
  if (comm != application_comm || peer == MPI_PROC_NULL) return;
  if (pending_traffic != (sends ? Traffic::receives : Traffic::messages) || (!sends && tag != 0 && tag != MPI_ANY_TAG))
    return;
  abandon_heap();
  die_of(own_symptom(Kind::stray_message,
                     sends ? "posts a send on the caller's communicator, which the application's own receive takes"
                           : "posts a receive on the caller's communicator, which takes the application's own message"),
         "posted");
}

// The ranks of any other communicator are not the case's, and nothing says that it is the same one on two ranks.
void note_wait(bool sends, const void* /*buffer*/, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
               auto... /*result*/) {
  int size = 0;
  if (comm != application_comm || type == MPI_DATATYPE_NULL || MPI_Type_size(type, &size) != MPI_SUCCESS) return;
  activity.blocked_in = {.rank = activity.rank,
                         .is_send = sends,
                         .peer = peer == MPI_ANY_SOURCE ? -1 : first_peer + peer,
                         .tag = tag == MPI_ANY_TAG ? -1 : tag,
                         .is_awaited = true,
                         .bytes = std::int64_t{count} * size,
                         .call = activity.call};
}

template <auto Function, auto Synchronous, int Destination, int Source, int Comm, bool Persistent, class... Args>
int watched(Args... args) {
  const std::tuple given(args...);
  if constexpr (Destination >= 0)
    stop_if_crossing(true, std::get<Destination>(given), std::get<Destination + 1>(given), std::get<Comm>(given));
  if constexpr (Source >= 0)
    stop_if_crossing(false, std::get<Source>(given), std::get<Source + 1>(given), std::get<Comm>(given));
  // Plain sends and receives. Of a call that does both, either half may be over.
  if constexpr ((Destination < 0 || Source < 0) && Comm == 5) note_wait(Destination >= 0, args...);
  auto* call = Function;
  if (send_mode == SendMode::sync) call = Synchronous;
  const int code = call(args...);
  activity.blocked_in.reset();
  if constexpr (Comm == 5 &&
                std::is_same_v<std::tuple_element_t<sizeof...(Args) - 1, std::tuple<Args...>>, MPI_Request*>) {
    const Tracking off(false);
    if (follows_loans) loans.push_back({*std::get<Comm + 1>(given), std::get<0>(given), Persistent, !Persistent});
  }
  return code;
}

void redirect_both(Module& copy, const std::string& name, auto* wrapper) {
  for (const char* prefix : {"", "P"}) copy.redirect(prefix + name, reinterpret_cast<void*>(wrapper));
}

// The numbers are the positions of those arguments, or -1. A tag follows each rank.
template <auto Function, auto Synchronous, int Destination, int Source, int Comm, bool Persistent = false>
void watch(Module& copy, const std::string& name) {
  redirect_both(
      copy, name,
      static_cast<decltype(Function)>(&watched<Function, Synchronous, Destination, Source, Comm, Persistent>));
}

}  // namespace

void hook_messages(Module& copy) {
#define WATCH(name, ...) watch<&(name), &(name), __VA_ARGS__>(copy, #name)
#define WATCH_SEND(name, synchronous) watch<&(name), &(synchronous), 3, -1, 5>(copy, #name)
  WATCH_SEND(MPI_Send, MPI_Ssend);
  WATCH_SEND(MPI_Isend, MPI_Issend);
  watch<&MPI_Send_init, &MPI_Ssend_init, 3, -1, 5, true>(copy, "MPI_Send_init");
  WATCH(MPI_Ssend, 3, -1, 5);
  WATCH(MPI_Issend, 3, -1, 5);
  WATCH(MPI_Ssend_init, 3, -1, 5, true);
  WATCH(MPI_Bsend, 3, -1, 5);
  WATCH(MPI_Ibsend, 3, -1, 5);
  WATCH(MPI_Bsend_init, 3, -1, 5, true);
  WATCH(MPI_Rsend, 3, -1, 5);
  WATCH(MPI_Irsend, 3, -1, 5);
  WATCH(MPI_Rsend_init, 3, -1, 5, true);
  WATCH(MPI_Recv, -1, 3, 5);
  WATCH(MPI_Irecv, -1, 3, 5);
  WATCH(MPI_Recv_init, -1, 3, 5, true);
  WATCH(MPI_Mprobe, -1, 0, 2);
  WATCH(MPI_Improbe, -1, 0, 2);
  WATCH(MPI_Sendrecv, 3, 8, 10);
  WATCH(MPI_Sendrecv_replace, 3, 5, 7);
#define FOLLOW(name) redirect_both(copy, #name, static_cast<decltype(&(name))>(&completing<&(name)>))
  FOLLOW(MPI_Wait);
  FOLLOW(MPI_Waitall);
  FOLLOW(MPI_Waitany);
  FOLLOW(MPI_Waitsome);
  FOLLOW(MPI_Test);
  FOLLOW(MPI_Testall);
  FOLLOW(MPI_Testany);
  FOLLOW(MPI_Testsome);
  redirect_both(copy, "MPI_Start", &start_one);
  redirect_both(copy, "MPI_Startall", &start_all);
  redirect_both(copy, "MPI_Request_free", &free_request);
#undef FOLLOW
#undef WATCH
#undef WATCH_SEND
}

void watch_messages(const Case& c, MPI_Comm comm) {
  send_mode = c.send;
  pending_traffic = c.traffic;
  application_comm = comm;
  first_peer = c.shape().peers(activity.rank).first;
  follows_loans = c.fail.has_value();
}

std::vector<const void*> take_lent_buffers() {
  std::vector<const void*> buffers;
  for (const Loan& loan : std::exchange(loans, {})) {
    if (loan.is_active) buffers.push_back(loan.buffer);
  }
  return buffers;
}

}  // namespace collcheck::real
