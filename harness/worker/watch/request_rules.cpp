// Point-to-point calls, and the life of requests.

#include <memory_resource>

#include "common/basics/random.hpp"
#include "worker/check/agreement.hpp"
#include "worker/watch/argument_rules.hpp"
#include "worker/watch/rules.hpp"

namespace collcheck::watch {
namespace {

Message checked_envelope(bool is_send, int peer, int tag, MPI_Comm comm) {
  const Message message{
      is_send, {}, {}, peer, tag, comm, library().facts_of_comm(comm), rank().mpi_call, rank().current_site()};
  require(!is_send || peer != MPI_ANY_SOURCE, "with MPI_ANY_SOURCE, which is for receives");
  if (peer != MPI_ANY_SOURCE) check_peer(peer, message.facts.peers());
  if (is_send || tag != MPI_ANY_TAG) check_tag(tag);
  return message;
}

// The positions are those of the buffer, which its count and type follow, of the peer, which its tag follows, and of
// the communicator.
Message checked_message(const MpiCall& call, bool is_send, std::size_t buffer, std::size_t peer, std::size_t comm) {
  const auto type = call.get<MPI_Datatype>(buffer + 2);
  const Elements elements = checked_elements(call.get<const void*>(buffer), call.count(buffer + 1), type);
  Message message = checked_envelope(is_send, call.get<int>(peer), call.get<int>(peer + 1), call.get<MPI_Comm>(comm));
  message.elements = elements;
  message.type = type;
  if (message.peer == MPI_PROC_NULL) message.elements.count = 0;
  // Real libraries refuse it even if nothing arrives. With MPI_BOTTOM, the type would hold an address.
  const bool is_at_null =
      message.elements.origin == nullptr && message.elements.bytes() > 0 && elements.map->data_range(1).low == 0;
  require(is_send || !is_at_null, "with a null buffer and a count above 0");
  if (!is_send) check_apart(rank(), {&message.elements, 1});
  return message;
}

// Only for an engine that does not see messages meet.
bool leaves_notes(const Message& message, int peer) {
  return message.facts.processes != nullptr && peer >= 0 && peer < message.facts.peers() &&
         !library().is_partly_watched;
}

Note note_of(const Message& message, int peer, int tag, std::int64_t bytes) {
  const CommFacts& comm = message.facts;
  const int own = (*comm.processes)[comm.rank];
  const int member = peer + (comm.remote_size > 0 ? comm.size : 0);
  const int other = (*comm.processes)[member];
  const auto [from, to] = message.is_send ? std::pair(own, other) : std::pair(other, own);
  return {message.is_send ? Note::Act::send : Note::Act::receive,
          Random({*comm.id, value_of(from), value_of(to), value_of(tag)}).next(),
          0,
          own,
          rank().rank,
          message.call,
          rank().reporter->stack_of(message.site),
          {},
          {amount_of(*message.elements.map, bytes, other, message.is_send)}};
}

void post(const Message& message) {
  if (message.peer == MPI_PROC_NULL) return;
  rank().loans.check(rank(), {&message.elements, 1}, {.writes = !message.is_send});
  library().note_posted(message);
  if (!message.is_send) return;
  check_transfer(message.elements, false);
  // Its type may have been freed by now, if the request is persistent. One whose map is unknown fits any receive.
  if (leaves_notes(message, message.peer))
    library().take_note(note_of(message, message.peer, message.tag, message.elements.bytes()));
}

// Only what arrives counts: posting a receive for more than can come is common, and harmless.
void check_arrival(const Message& receive, MPI_Status status) {
  int is_cancelled = 0;
  if (receive.is_send || receive.facts.processes == nullptr || receive.peer == MPI_PROC_NULL ||
      PMPI_Test_cancelled(&status, &is_cancelled) != MPI_SUCCESS || is_cancelled != 0)
    return;
  MPI_Count bytes = 0;
  PMPI_Get_elements_x(&status, MPI_BYTE, &bytes);
  const TypeMap& map = *receive.elements.map;
  const Scoped where(rank().site, &receive.site);
  if (map.size() > 0)
    check_transfer({receive.elements.origin, &map, std::min<std::int64_t>(bytes / map.size(), receive.elements.count)},
                   true);
  if (!leaves_notes(receive, status.MPI_SOURCE)) return;
  Note note = note_of(receive, status.MPI_SOURCE, status.MPI_TAG, bytes);
  const auto sends = library().take_note(note);
  note.amounts.front().bytes = receive.elements.bytes();
  if (sends && map.size() > 0) check_receipt(rank(), note, *sends);
}

// The status is needed even if the code ignores it.
int carry_out_receiving(MpiCall& call, const Message& receive) {
  MPI_Status own{};
  if (call.get<MPI_Status*>(call.last()) == MPI_STATUS_IGNORE) call.replace(call.last(), &own);
  const int code = call.carry_out();
  check_arrival(receive, *call.get<MPI_Status*>(call.last()));
  return code;
}

int carry_out_one_side(MpiCall& call, const Message& message) {
  if ((call.row.traits & persists) == 0) post(message);
  if (call.row.parameters.back() != 'r') return message.is_send ? call.carry_out() : carry_out_receiving(call, message);
  call.pending.message = message;
  (message.is_send ? call.pending.read : call.pending.written) = {message.elements};
  return call.carry_out();
}

void lend_buffers(std::uintptr_t request, Pending& pending) {
  pending.is_active = true;
  rank().loans.lend(rank(), pending.read, {.writes = false, .request = request});
  rank().loans.lend(rank(), pending.written, {.writes = true, .request = request});
}

// Null for MPI_REQUEST_NULL, and for one that the code need not have made.
Pending* checked_request(MPI_Request request, bool may_be_others = false) {
  const auto found = rank().requests.find(value_of(request));
  require(found != rank().requests.end() || request == MPI_REQUEST_NULL || may_be_others || library().is_partly_watched,
          "with a request that has been completed or freed, or was never made");
  return found == rank().requests.end() ? nullptr : &found->second;
}

void forget_request(MPI_Request request) {
  rank().requests.erase(rank().requests.find(value_of(request)));
  rank().ledger.release({Sort::request, value_of(request)});
}

void end_loans(MPI_Request request) {
  if (!rank().loans.empty()) rank().loans.end(rank(), [&](const Use& use) { return use.request == value_of(request); });
}

void note_complete(MPI_Request request, const MPI_Status& status) {
  Pending* pending = checked_request(request, true);
  if (pending == nullptr || !std::exchange(pending->is_active, false)) return;
  end_loans(request);
  if (pending->message) check_arrival(*pending->message, status);
  rank().unfinished_duplicates -= static_cast<int>(pending->duplicate != 0);
  if (!pending->is_persistent) forget_request(request);
}

int start_each(MpiCall& call, std::span<MPI_Request> requests) {
  for (MPI_Request request : requests) {
    const auto found = rank().requests.find(value_of(request));
    if (found == rank().requests.end() && library().is_partly_watched) continue;
    require(checked_request(request) != nullptr && found->second.is_persistent,
            "with a request that is not persistent");
    Pending& pending = found->second;
    require(!pending.is_active, "with a request that is active");
    pending.message ? post(*pending.message) : check_buffers(pending.read, pending.written);
  }
  const int code = call.carry_out();
  for (MPI_Request request : requests) {
    if (Pending* pending = checked_request(request)) lend_buffers(value_of(request), *pending);
  }
  return code;
}

// Nobody will hear how it ends, so its message may or may not be received.
Pending* checked_for_giving_up(MPI_Request request) {
  require(request != MPI_REQUEST_NULL, "with MPI_REQUEST_NULL");
  Pending* pending = checked_request(request);
  require(pending == nullptr || !pending->is_collective || !pending->is_active,
          "with the request of a nonblocking collective");
  return pending != nullptr && pending->is_active && pending->message ? pending : nullptr;
}

}  // namespace

void note_request(MPI_Request request, Pending pending) {
  if (request == MPI_REQUEST_NULL) return;
  rank().unfinished_duplicates += static_cast<int>(pending.duplicate != 0);
  Pending& kept = rank().requests.emplace(value_of(request), std::move(pending))->second;
  if (!kept.is_persistent) lend_buffers(value_of(request), kept);
}

int send_rule(MpiCall& call) { return carry_out_one_side(call, checked_message(call, true, 0, 3, 5)); }
int receive_rule(MpiCall& call) { return carry_out_one_side(call, checked_message(call, false, 0, 3, 5)); }

int buffered_send_rule(MpiCall& call) {
  const Message message = checked_message(call, true, 0, 3, 5);
  require(rank().has_attached_buffer || message.peer == MPI_PROC_NULL || (call.row.traits & persists) != 0 ||
              library().is_partly_watched,
          "with no buffer attached");
  return carry_out_one_side(call, message);
}

int sendrecv_rule(MpiCall& call) {
  const Message out = checked_message(call, true, 0, 3, 10);
  const Message in = checked_message(call, false, 5, 8, 10);
  check_apart(rank(), {&in.elements, 1}, {&out.elements, 1});
  post(in);
  post(out);
  return carry_out_receiving(call, in);
}

int replace_rule(MpiCall& call) {
  const Message in = checked_message(call, false, 0, 5, 7);
  post(checked_message(call, true, 0, 3, 7));
  post(in);
  return carry_out_receiving(call, in);
}

int probe_rule(MpiCall& call) {
  const Message message = checked_envelope(false, call.get<int>(0), call.get<int>(1), call.get<MPI_Comm>(2));
  const std::size_t handle = call.row.parameters.find('m');
  if (handle == std::string::npos) return call.carry_out();
  library().note_posted(message);
  // It is not set unless a message is found.
  *call.get<MPI_Message*>(handle) = MPI_MESSAGE_NULL;
  const int code = call.carry_out();
  rank().probed[value_of(*call.get<MPI_Message*>(handle))] = message;
  return code;
}

int matched_receive_rule(MpiCall& call) {
  const Elements room = checked_elements(call.get<const void*>(0), call.count(1), call.get<MPI_Datatype>(2));
  const std::uintptr_t handle = value_of(checked_result(call.get<MPI_Message*>(3)));
  if (handle == value_of(MPI_MESSAGE_NO_PROC)) return call.carry_out();
  require(rank().ledger.release({Sort::message, handle}), "with a message that has been received, or was never probed");
  Message message = rank().probed.extract(handle).mapped();
  std::tie(message.elements, message.call, message.site) = std::tuple(room, rank().mpi_call, rank().current_site());
  check_apart(rank(), {&room, 1});
  return carry_out_one_side(call, message);
}

int attach_rule(MpiCall& call) {
  require(!std::exchange(rank().has_attached_buffer, true), "while another buffer is attached");
  const Elements room{checked_list(call.get<std::byte*>(0), call.count(1)).data(), &library().map_of(MPI_BYTE),
                      call.count(1)};
  rank().loans.lend(rank(), {&room, 1}, {.writes = true});
  return call.carry_out();
}

int detach_rule(MpiCall& call) {
  const int code = call.carry_out();
  rank().has_attached_buffer = false;
  rank().loans.end(rank(), [](const Use& use) { return use.request == 0 && use.window == 0; });
  return code;
}

int start_rule(MpiCall& call) { return start_each(call, checked_list(call.get<MPI_Request*>(0), 1)); }
int startall_rule(MpiCall& call) { return start_each(call, checked_list(call.get<MPI_Request*>(1), call.get<int>(0))); }

int completion_rule(MpiCall& call) {
  const std::string& letters = call.row.parameters;
  const auto result = [&](char letter) {
    return letters.find(letter) == std::string::npos ? nullptr : call.get<int*>(letters.find(letter));
  };
  const std::size_t list = letters.find('l');
  const std::span given = checked_list(call.get<MPI_Request*>(list), list == 0 ? 1 : call.get<int>(0));
  // Code may poll a million times.
  std::array<std::byte, 256> room{};
  std::pmr::monotonic_buffer_resource scratch(room.data(), room.size());
  const std::pmr::vector<MPI_Request> before(given.begin(), given.end(), &scratch);
  std::pmr::vector<MPI_Request> sorted(before, &scratch);
  std::ranges::sort(sorted);
  for (auto first = sorted.begin(), end = first; first != sorted.end(); first = end) {
    end = std::find_if(first, sorted.end(), [&](MPI_Request other) { return other != *first; });
    if (checked_request(*first, call.is_callers) == nullptr || end - first == 1) continue;
    require(std::cmp_less_equal(end - first, rank().requests.count(value_of(*first))),
            "with a request that has been completed or freed, or was never made");
  }
  const bool has_list = letters.back() == 'S';
  std::pmr::vector<MPI_Status> own_statuses(&scratch);
  // NOLINTNEXTLINE(bugprone-branch-clone): MPI does not promise that the two are equal
  if (call.get<MPI_Status*>(call.last()) == (has_list ? MPI_STATUSES_IGNORE : MPI_STATUS_IGNORE)) {
    own_statuses.resize(has_list ? before.size() + 1 : 1);
    call.replace(call.last(), own_statuses.data());
  }
  const int code = call.carry_out();
  const auto* statuses = call.get<MPI_Status*>(call.last());
  if (result('f') != nullptr && *result('f') == 0) return code;
  const int* indices = result('X') != nullptr ? result('X') : result('x');
  const int complete = result('n') != nullptr ? *result('n') : indices != nullptr ? 1 : static_cast<int>(before.size());
  for (int turn = 0; complete != MPI_UNDEFINED && turn < complete; ++turn) {
    const auto index = static_cast<std::size_t>(indices != nullptr ? indices[turn] : turn);
    if (index < before.size()) note_complete(before[index], statuses[turn]);
  }
  return code;
}

int get_status_rule(MpiCall& call) {
  checked_request(call.get<MPI_Request>(0));
  const int code = call.carry_out();
  if (*call.get<int*>(1) != 0) end_loans(call.get<MPI_Request>(0));
  return code;
}

int cancel_rule(MpiCall& call) {
  const Pending* pending = checked_for_giving_up(checked_result(call.get<MPI_Request*>(0)));
  if (pending != nullptr && pending->message->is_send) library().take_note({Note::Act::excuse});
  return call.carry_out();
}

int request_free_rule(MpiCall& call) {
  MPI_Request request = checked_result(call.get<MPI_Request*>(0));
  const Pending* pending = checked_for_giving_up(request);
  if (pending != nullptr && !pending->message->is_send) library().take_note({Note::Act::excuse});
  rank().loans.give_up(value_of(request));
  if (checked_request(request) != nullptr) forget_request(request);
  return call.carry_out();
}

int generalized_rule(MpiCall& call) {
  rank().has_generalized_requests = true;
  return call.carry_out();
}

}  // namespace collcheck::watch
