#include "worker/simgrid/transfers.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <simgrid/s4u/Engine.hpp>

#include "common/basics/errors.hpp"
#include "common/basics/random.hpp"
#include "common/basics/text.hpp"
#include "worker/check/signature.hpp"
#include "worker/simgrid/callers.hpp"
#include "worker/simgrid/flow_recorder.hpp"
#include "worker/simgrid/polls.hpp"
#include "worker/simgrid/type_repair.hpp"

namespace collcheck::sim {
namespace {

unsigned latest_flags = 0;  // of the first rank's requests

void take_step() {
  note_progress();
  ++world->step;
}

Access access_of(const Transfer& transfer) {
  const bool writes = transfer.receives();
  return {writes, writes ? "receives" : "sends", transfer.rank, &transfer.site, nullptr, transfer.is_one_sided()};
}

void deactivate(Transfer& transfer) {
  if (!std::exchange(transfer.active, false)) return;
  std::vector<Transfer*>& list = transfer.rank->transfers;
  list.erase(std::next(std::find(list.rbegin(), list.rend(), &transfer)).base());
}

// Of a probe as well.
Transfer transfer_with(aid_t peer, int tag, MPI_Comm comm, unsigned flags) {
  return {.rank = running,
          .site = running->current_site(),
          .peer = peer,
          .tag = tag,
          .flags = flags,
          .call = running->call,
          .communicator = comm == MPI_COMM_NULL ? 0 : comm->id()};
}

void on_construct(MPI_Request self, const void* buffer, int count, MPI_Datatype type, aid_t from, aid_t to, int tag,
                  MPI_Comm comm, unsigned flags, MPI_Op op) {
  if (running->process == 0) latest_flags = flags;
  if ((flags & request_flag::probe) != 0) {
    if (running->is_checked())
      running->latest_probe.emplace(transfer_with(from, tag, comm, request_flag::probe)).polled_at = yields;
  } else if (from != MPI_PROC_NULL && to != MPI_PROC_NULL) {
    Transfer& transfer = transfers_by_request[self] =
        transfer_with((flags & request_flag::send) != 0 ? to : from, tag, comm, flags);
    transfer.buffer = static_cast<const std::byte*>(buffer);
    transfer.map = &map_of(type);
    transfer.bytes = count * transfer.map->size();
    if (transfer.bytes != 0) transfer.first_byte = transfer.buffer + transfer.map->runs().front().offset;
    transfer.is_checked = running->is_checked();
    transfer.order = world->step;
    transfer.mpi_call = running->mpi_call;
    if (const TypeMap* packed = running->mpi.packed_from) transfer.packed_from = std::make_shared<TypeMap>(*packed);
    // SimGrid packs a derived type right here.
    if (transfer.is_checked && transfer.sends())
      watch::checked_memory().check_elements(buffer, *transfer.map, transfer.bytes, access_of(transfer));
  }
  // The packed copy of a message is the simulator's own, whoever makes the request.
  const Frames no_site;
  const bool is_message = (flags & (request_flag::send | request_flag::receive)) != 0;
  const Scoped inside_library(running->site, is_message && running->site == nullptr ? &no_site : running->site);
  construct_request(self, buffer, count, type, from, to, tag, comm, flags, op);
}

void on_start(smpi::Request* self) {
  Transfer* transfer = transfer_of(self);
  if (transfer == nullptr) return self->start();
  Rank& rank = *transfer->rank;
  if (transfer->is_checked && transfer->sends() && world->c.timing != 0) {
    Random random({static_cast<std::uint64_t>(world->c.timing), static_cast<std::uint64_t>(rank.rank), ++rank.sends});
    if (random.percent(30)) pause_for(random.between(1, 8));
  }
  take_step();
  if (!std::exchange(transfer->active, true)) rank.transfers.push_back(transfer);
  transfer->unmatched = true;
  transfer->arrives_at = INFINITY;
  if (flow::is_on) flow::posts(*transfer);
  if (world->options.trace && transfer->is_checked && transfer->sends() && rank_of_actor(transfer->peer) != nullptr) {
    transfer->message = static_cast<int>(world->trace.messages.size());
    world->trace.messages.push_back({rank.rank, rank_of_actor(transfer->peer)->rank, transfer->bytes, world->step});
  }
  const Scoped starting(rank.starting, transfer);
  self->start();
}

[[noreturn]] void stop_at(const Transfer& transfer, Kind kind, std::string what) {
  transfer.rank->report_and_stop(transfer.rank->symptom(kind, std::move(what), Role::posted, transfer.site));
}

void report_crossed_traffic(const Transfer& send, const Transfer& receive) {
  const Transfer& checked = send.is_checked ? send : receive;
  const char* fate = send.is_checked ? "the application's own receive takes" : "takes the application's own message";
  stop_at(checked, Kind::stray_message, fmt::format("posts {}, which {}", describe(checked), fate));
}

// Whatever goes wrong after this would only be its echo.
void report_crossed_calls(const Transfer& send, const Transfer& receive) {
  const std::string what = fmt::format("posts {} in call {}, which a receive of call {} takes", describe(send),
                                       send.call + 1, receive.call + 1);
  Symptom symptom = send.rank->symptom(Kind::stray_message, what, Role::sent, send.site);
  send.rank->add_place(symptom, Role::received, receive.site);
  send.rank->report_and_stop(std::move(symptom));
}

// The copy happens later, in the kernel, where a crash would have no rank and no site.
void check_address(const Transfer& transfer) {
  if (transfer.buffer == MPI_IN_PLACE)
    stop_at(transfer, Kind::crash, "uses MPI_IN_PLACE as the address for " + describe(transfer));
}

// Of loaded code. A receive may have room to spare, but the ranks of a collective must name the same amount.
void check_fit(const Transfer& send, const Transfer& receive) {
  const bool is_collective = send.tag == standard_tag;
  if (!is_collective && send.tag < 0) return;
  const auto sides = misfit(send.signature(), send.bytes, receive.signature(), receive.bytes, is_collective);
  if (!sides) return;
  // A rank that was failed on purpose has left messages out, so this one may not be meant for that receive.
  if (world->gave_up) return;
  const std::string what = fmt::format("calls {} to receive {}, where rank {} sends {}", receive.mpi_call,
                                       sides->received, send.rank->rank, sides->sent);
  if (is_collective) receive.rank->refuse_pair(what, to_stack(receive.site), to_stack(send.site));
  receive.rank->misuse(what, receive.site, Role::sent, send.site);
  if (send.bytes > receive.bytes) reporter().stop();
}

// SimGrid makes a message forget its mailbox when a probe finds it, and would then crash on cancelling it.
bool is_only_probed = false;
constexpr const char* set_mailbox_symbol = "_ZN7simgrid6kernel8activity8CommImpl11set_mailboxEPNS1_11MailboxImplE";

void* on_set_mailbox(void* message, void* mailbox) {
  static auto* const original = reinterpret_cast<void (*)(void*, void*)>(dlsym(RTLD_DEFAULT, set_mailbox_symbol));
  if (!std::exchange(is_only_probed, false) || mailbox != nullptr) original(message, mailbox);
  return message;
}

// `receive` is null for a probe.
void note_if_race(const Transfer& send, const Transfer* receive) {
  const Rank* receiver = rank_of_actor(send.peer);
  if (receive == nullptr && receiver != nullptr && receiver->latest_probe) receive = &*receiver->latest_probe;
  if (receive == nullptr || receive->call == send.call || world->suspect) return;
  if (receive->peer == MPI_ANY_SOURCE || receive->tag == MPI_ANY_TAG)
    world->suspect = {Role::matched, to_stack(receive->site)};
}

bool on_match(void* receive_request, void* send_request, simgrid::kernel::activity::CommImpl* activity) {
  if (!smpi::Request::match_recv(receive_request, send_request, activity)) return false;
  Transfer* receive = transfer_of(static_cast<MPI_Request>(receive_request));
  Transfer* send = transfer_of(static_cast<MPI_Request>(send_request));
  is_only_probed = receive == nullptr;
  if (send != nullptr && send->is_checked && !world->is_stock) note_if_race(*send, receive);
  if (receive == nullptr || send == nullptr) return true;
  tick_off("a message");
  take_step();
  receive->unmatched = send->unmatched = false;
  receive->matched_bytes = std::min(send->bytes, receive->bytes);
  receive->matched_send = send;
  receive->arrives_at = send->arrives_at = simgrid::s4u::Engine::get_clock() + latency;
  receive->flow_sender = send->rank->rank;
  receive->flow_values = send->flow_values;
  if (const auto buffer = std::move(send->buffered_in)) buffer->taken -= send->bytes;
  if (send->message >= 0) world->trace.messages[send->message].received_step = world->step;
  if (send->is_checked != receive->is_checked) report_crossed_traffic(*send, *receive);
  // Loaded code may rightly leave a reply for its next call. No stock algorithm means to.
  if (world->is_stock && send->is_checked && send->call != receive->call) report_crossed_calls(*send, *receive);
  if (!world->is_stock && receive->is_checked) check_fit(*send, *receive);
  if (receive->is_checked && receive->matched_bytes > 0) {
    check_address(*send);
    check_address(*receive);
    // Only what arrives counts: posting a receive for more than can come is common, and harmless.
    watch::checked_memory().check_elements(receive->buffer, *receive->map, receive->matched_bytes, access_of(*receive));
  }
  return true;
}

void on_finish(MPI_Request* request, MPI_Status* status) {
  Transfer* transfer = transfer_of(*request);
  if (transfer != nullptr) {
    tick_off("a completion");
    take_step();
    deactivate(*transfer);
    if (flow::is_on) flow::finishes(*transfer);
    if (transfer->receives()) bytes_of_next_unpacking = transfer->matched_bytes;
  }
  const bool is_cancelled = transfer != nullptr && transfer->is_cancelled;
  smpi::Request::finish_wait(request, status);
  // SimGrid would not say so of a message that has been probed.
  if (is_cancelled && status != MPI_STATUS_IGNORE) status->cancelled = 1;
  bytes_of_next_unpacking = -1;
}

void on_cancel(smpi::Request* self) {
  Transfer* transfer = transfer_of(self);
  // By the standard it is too late by then. SimGrid would break off the message, and throw in both ranks.
  if (transfer != nullptr && !transfer->unmatched) return;
  if (transfer != nullptr) {
    transfer->unmatched = false;
    transfer->is_cancelled = true;
    if (const auto [counts, number] = transfer->number; counts != nullptr) counts->cancelled.insert(number);
  }
  self->cancel();
}

}  // namespace

void check_arrival(const TypeMap& sent, std::int64_t bytes, const Elements& room) {
  if (const auto sides = misfit(sent, bytes, *room.map, room.bytes(), false))
    running->refuse(fmt::format("to move {} into {}", sides->sent, sides->received));
}

void hook_transfers() {
  hook(&construct_request, &on_construct);
  hook(&smpi::Request::start, &on_start);
  hook(&smpi::Request::match_recv, &on_match);
  hook(&smpi::Request::finish_wait, &on_finish);
  hook(&smpi::Request::cancel, &on_cancel);
  hook_if_called(set_mailbox_symbol, code_address(&on_set_mailbox));
  hook(&smpi::Request::unref, &release_request);
}

void release_request(MPI_Request* request) {
  MPI_Request before = *request;
  smpi::Request::unref(request);
  if (*request != MPI_REQUEST_NULL) return;
  if (const auto entry = transfers_by_request.find(before); entry != transfers_by_request.end()) {
    deactivate(entry->second);
    transfers_by_request.erase(entry);
  }
}

void check_request_flags() {
  using smpi::Request;
  using namespace request_flag;
  const auto expect = [](unsigned flags, MPI_Request request) {
    if (request != MPI_REQUEST_NULL) release_request(&request);
    if ((latest_flags & (persistent | request_flag::send | receive | probe | one_sided)) != flags)
      throw HarnessError("this SimGrid marks its requests in an unknown way");
  };
  expect(persistent | request_flag::send, Request::send_init(nullptr, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD));
  expect(persistent | receive, Request::recv_init(nullptr, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD));
  int is_there = 0;
  Request::iprobe(0, 1, MPI_COMM_WORLD, &is_there, MPI_STATUS_IGNORE);
  expect(persistent | receive | probe, MPI_REQUEST_NULL);
}

void report_open_requests() {
  std::map<Stack, Symptom> leaks;
  for (const Transfer* transfer : checked_transfers_in_order()) {
    if (!is_judged(*transfer->rank)) continue;
    // After an injected failure, a request whose peer is gone cannot be completed.
    if (world->gave_up && (transfer->unmatched || !transfer->active)) continue;
    if (transfer->sends() && transfer->unmatched) {
      const std::string what = fmt::format("posts {}, which is never received", describe(*transfer));
      reporter().report(transfer->rank->symptom(Kind::stray_message, what, Role::sent, transfer->site));
    } else if (world->is_stock && (transfer->active || (transfer->flags & request_flag::persistent) != 0)) {
      if (transfer->given_up) continue;
      const std::string what =
          fmt::format("never {} the request for {}", transfer->active ? "completes" : "frees", describe(*transfer));
      const Symptom first = transfer->rank->symptom(Kind::handle_leak, what, Role::made, transfer->site);
      ++leaks.try_emplace(to_stack(transfer->site), first).first->second.leaked;
    }
  }
  for (auto& [site, symptom] : leaks) reporter().report(std::move(symptom));
}

std::string describe(const Transfer& transfer) {
  if (transfer.is_collective()) return "a nonblocking collective";
  const Rank* peer = rank_of_actor(transfer.peer);
  const std::string who = transfer.peer == MPI_ANY_SOURCE ? "any rank"
                          : peer == nullptr               ? "a rank that does not exist"
                                                          : fmt::format("rank {}", peer->rank);
  return fmt::format("a {} of {} {} {} with {}", transfer.sends() ? "send" : "receive", plural(transfer.bytes, "byte"),
                     transfer.sends() ? "to" : "from", who,
                     transfer.tag == MPI_ANY_TAG ? "any tag" : fmt::format("tag {}", transfer.tag));
}

const Transfer* pending_transfer_in(const Rank& rank, const std::byte* low, const std::byte* high) {
  for (const Transfer* transfer : rank.transfers) {
    // A rank that frees a request must learn in some other way that it is over, as from a reply.
    const bool may_be_over = transfer->given_up && !transfer->unmatched;
    if (low <= transfer->first_byte && transfer->first_byte < high && !may_be_over) return transfer;
  }
  return nullptr;
}

std::vector<const Transfer*> checked_transfers_in_order() {
  std::vector<const Transfer*> transfers;
  for (const auto& [request, transfer] : transfers_by_request) {
    if (transfer.is_checked) transfers.push_back(&transfer);
  }
  std::ranges::sort(transfers, [](const Transfer* a, const Transfer* b) {
    return std::tie(a->order, a->rank->rank, a->peer, a->flags) < std::tie(b->order, b->rank->rank, b->peer, b->flags);
  });
  return transfers;
}

}  // namespace collcheck::sim
