// The standard's life of a request, for loaded code. SimGrid packs a persistent send when it is made, cannot restart
// one whose message is still under way, completes single requests in a failed MPI_Testall, and takes inactive requests
// for complete ones. So only its plain MPI_Wait, MPI_Waitany and MPI_Test are relied on, and only for ordinary
// requests.

#include <simgrid/s4u/Engine.hpp>

#include "worker/simgrid/repairs/repairs.hpp"
#include "worker/simgrid/transfers.hpp"
#include "worker/watch/allocator_hooks.hpp"

namespace collcheck::sim::repaired {

struct Persistent {
  std::function<MPI_Request()> start;
  MPI_Request current = MPI_REQUEST_NULL;
};
std::unordered_map<MPI_Request, Persistent> persistents;

// Ordinary requests that are over, of which the caller has not been told. Each holds a reference to its request.
struct Ending {
  MPI_Status status;
  int code;
};
std::unordered_map<MPI_Request, Ending> endings;

// A generalized request has an ending from the start, which counts once the user says so.
struct Generalized {
  MPI_Grequest_query_function* query;
  MPI_Grequest_free_function* release;
  MPI_Grequest_cancel_function* cancel;
  void* state;
  bool is_complete = false;
  bool is_given_up = false;
};
std::unordered_map<MPI_Request, Generalized> generalized;

// The ordinary request behind a handle; null if the handle is null or inactive.
MPI_Request& ordinary(MPI_Request& handle) {
  const auto found = persistents.find(handle);
  return found == persistents.end() ? handle : found->second.current;
}

bool is_active(MPI_Request handle) { return ordinary(handle) != MPI_REQUEST_NULL; }

// Leaves the handle as it is.
bool is_over(MPI_Request handle) {
  MPI_Request request = ordinary(handle);
  if (const auto own = generalized.find(request); own != generalized.end() && !own->second.is_complete) {
    let_others_run();
    return false;
  }
  if (request == MPI_REQUEST_NULL || endings.contains(request)) return true;
  Transfer* transfer = transfer_of(request);
  const bool has_arrived = transfer != nullptr && transfer->arrives_at <= simgrid::s4u::Engine::get_clock();
  if (transfer != nullptr && !has_arrived && is_surely_in_vain(*transfer)) return false;
  request->ref();
  MPI_Request tested = request;
  Ending ending{};
  int flag = 1;
  // SimGrid 3.32 keeps a message that a test has ended in a list, which it searches at the end of each later one.
  ending.code = has_arrived ? MPI_Wait(&tested, &ending.status) : MPI_Test(&tested, &flag, &ending.status);
  if (flag != 0) endings[request] = ending;
  if (flag == 0) release_request(&request);
  return flag != 0;
}

std::span<MPI_Request> list_of(int count, MPI_Request* requests) { return {requests, static_cast<std::size_t>(count)}; }

MPI_Status* status_at(MPI_Status* statuses, int index) {
  return statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : &statuses[index];
}

int say_none_is_active(int* index, MPI_Status* status) {
  *index = MPI_UNDEFINED;
  MPI_Request none = MPI_REQUEST_NULL;
  return MPI_Wait(&none, status);
}

int query(const Generalized& request, MPI_Status* status) {
  MPI_Status own{MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_SUCCESS, 0, 0};
  const int code = request.query(request.state, &own);
  give_status(own, status);
  return code;
}

// For one that has an ending.
int end_request(MPI_Request& request, MPI_Status* status) {
  Ending ending = endings.extract(request).mapped();
  const auto own = generalized.extract(request);
  release_request(&request);
  request = MPI_REQUEST_NULL;
  if (!own.empty()) {
    if (!own.mapped().is_given_up) ending.code = query(own.mapped(), &ending.status);
    if (const int code = own.mapped().release(own.mapped().state); code != MPI_SUCCESS) ending.code = code;
  }
  give_status(ending.status, status);
  return ending.code;
}

int Wait(MPI_Request* request, MPI_Status* status) {
  MPI_Request& own = ordinary(*request);
  if (!endings.contains(own)) return MPI_Wait(&own, status);
  while (!is_over(own)) {
  }
  return end_request(own, status);
}

int complete_those_over(int count, MPI_Request* requests, int* completed, int* indices, MPI_Status* statuses) {
  int code = MPI_SUCCESS;
  for (int index = 0; index < count; ++index) {
    if (!is_active(requests[index]) || !is_over(requests[index])) continue;
    if (Wait(&requests[index], status_at(statuses, *completed)) != MPI_SUCCESS) code = MPI_ERR_IN_STATUS;
    checked_result(&indices[(*completed)++]) = index;
  }
  return code;
}

int Start(MPI_Request* request) {
  Persistent& persistent = persistents.at(*request);
  return give(persistent.start(), &persistent.current);
}

int Startall(int count, MPI_Request* requests) {
  for (MPI_Request& request : list_of(count, requests)) Start(&request);
  return MPI_SUCCESS;
}

int Request_get_status(MPI_Request request, int* flag, MPI_Status* status) {
  *flag = static_cast<int>(is_over(request));
  if (!is_active(request)) return Wait(&request, status);
  if (*flag == 0) return MPI_SUCCESS;
  if (const auto own = generalized.find(request); own != generalized.end()) return query(own->second, status);
  return give_status(endings.at(ordinary(request)).status, status);
}

// SimGrid would break off a message that has met its match.
int Cancel(MPI_Request* request) {
  if (const auto own = generalized.find(*request); own != generalized.end())
    return own->second.cancel(own->second.state, static_cast<int>(own->second.is_complete));
  MPI_Request& own = ordinary(*request);
  const Transfer* transfer = transfer_of(own);
  const bool can_be_withdrawn = transfer != nullptr && transfer->active && transfer->unmatched;
  return can_be_withdrawn ? MPI_Cancel(&own) : MPI_SUCCESS;
}

// SimGrid would destroy an active request while its message is still under way.
int Request_free(MPI_Request* request) {
  MPI_Request handle = *request;
  MPI_Request& own = ordinary(*request);
  const auto users = generalized.find(handle);
  if (users != generalized.end()) users->second.is_given_up = true;
  if (users != generalized.end() && !users->second.is_complete) {
    own = MPI_REQUEST_NULL;
  } else if (Transfer* transfer = transfer_of(own); transfer != nullptr && transfer->active) {
    transfer->given_up = true;
    const alloc::Allocation* block = watch::block_at(transfer->first_byte);
    if (block != nullptr && block->source == alloc::Source::argument && !world->suspect)
      world->suspect = {Role::given_up, reporter().stack_of(running->current_site())};

    running->freed_while_active.push_back(std::exchange(own, MPI_REQUEST_NULL));
  } else {
    Wait(request, MPI_STATUS_IGNORE);
  }
  persistents.erase(handle);
  return MPI_Request_free(request);
}

int Grequest_start(MPI_Grequest_query_function* query, MPI_Grequest_free_function* release,
                   MPI_Grequest_cancel_function* cancel, void* state, MPI_Request* request) {
  require(query != nullptr && release != nullptr && cancel != nullptr, "with a null pointer for a callback");
  *request = finished_request();
  generalized[*request] = {query, release, cancel, state};
  return MPI_SUCCESS;
}

int Grequest_complete(MPI_Request request) {
  const auto own = generalized.find(request);
  require(own != generalized.end() && !own->second.is_complete, "with a request that is no open generalized one");
  own->second.is_complete = true;
  return own->second.is_given_up ? end_request(request, MPI_STATUS_IGNORE) : MPI_SUCCESS;
}

int Waitall(int count, MPI_Request* requests, MPI_Status* statuses) {
  int code = MPI_SUCCESS;
  for (int index = 0; index < count; ++index) {
    if (Wait(&requests[index], status_at(statuses, index)) != MPI_SUCCESS) code = MPI_ERR_IN_STATUS;
  }
  return code;
}

int Testany(int count, MPI_Request* requests, int* index, int* flag, MPI_Status* status) {
  *flag = 1;
  for (*index = 0; *index < count; ++*index) {
    if (!is_active(requests[*index])) continue;
    *flag = static_cast<int>(is_over(requests[*index]));
    if (*flag != 0) return Wait(&requests[*index], status);
  }
  return say_none_is_active(index, *flag != 0 ? status : MPI_STATUS_IGNORE);
}

int Waitany(int count, MPI_Request* requests, int* index, MPI_Status* status) {
  std::vector<MPI_Request> open =
      transformed(list_of(count, requests), [](MPI_Request each) { return ordinary(each); });
  if (std::ranges::none_of(open, is_active)) return say_none_is_active(index, status);
  // SimGrid would wait for the first nonblocking collective, whatever else is complete.
  const auto needs_polling = [](MPI_Request request) {
    return endings.contains(request) || (transfer_of(request) != nullptr && transfer_of(request)->is_collective());
  };
  if (std::ranges::any_of(open, needs_polling)) {
    int code = MPI_SUCCESS;
    for (int flag = 0; flag == 0;) code = Testany(count, requests, index, &flag, status);
    return code;
  }
  const int code = MPI_Waitany(count, open.data(), index, status);
  if (*index != MPI_UNDEFINED) ordinary(requests[*index]) = MPI_REQUEST_NULL;
  return code;
}

int Waitsome(int count, MPI_Request* requests, int* completed, int* indices, MPI_Status* statuses) {
  *completed = MPI_UNDEFINED;
  if (std::ranges::none_of(list_of(count, requests), is_active)) return MPI_SUCCESS;
  const int first = Waitany(count, requests, &indices[0], status_at(statuses, 0));
  *completed = 1;
  const int others = complete_those_over(count, requests, completed, indices, statuses);
  return first == MPI_SUCCESS ? others : MPI_ERR_IN_STATUS;
}

int Test(MPI_Request* request, int* flag, MPI_Status* status) {
  *flag = static_cast<int>(is_over(*request));
  return *flag != 0 ? Wait(request, status) : MPI_SUCCESS;
}

int Testall(int count, MPI_Request* requests, int* flag, MPI_Status* statuses) {
  *flag = static_cast<int>(std::ranges::all_of(list_of(count, requests), is_over));
  return *flag != 0 ? Waitall(count, requests, statuses) : MPI_SUCCESS;
}

int Testsome(int count, MPI_Request* requests, int* completed, int* indices, MPI_Status* statuses) {
  *completed = std::ranges::any_of(list_of(count, requests), is_active) ? 0 : MPI_UNDEFINED;
  return complete_those_over(count, requests, completed, indices, statuses);
}

void make_persistent(MPI_Request handle, std::function<MPI_Request()> start) {
  persistents[handle] = {std::move(start)};
}

void complete_freed_requests() {
  for (MPI_Request request : running->freed_while_active) {
    if (transfer_of(request)->unmatched) continue;
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
  }
}

MPI_Request finished_request(const MPI_Status& status) {
  MPI_Request request = smpi::Request::irecv(nullptr, 0, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
  request->ref();
  endings[request] = {status, MPI_SUCCESS};
  return request;
}

}  // namespace collcheck::sim::repaired
