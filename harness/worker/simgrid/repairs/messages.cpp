// Point-to-point calls and probes. They go to SimGrid's requests, past its bindings.
#include <fmt/core.h>

#include <memory>
#include <simgrid/s4u/Actor.hpp>

#include "worker/simgrid/repairs/repairs.hpp"
#include "worker/simgrid/repairs/requests.hpp"
#include "worker/simgrid/transfers.hpp"
#include "worker/simgrid/type_repair.hpp"

namespace collcheck::sim {
namespace messages {
namespace {

using smpi::Request;

enum class Mode { standard, synchronous, ready, buffered, receive };

// One side of a message.
class Side {
 public:
  Side(Mode mode, const void* buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm)
      : mode_(mode),
        elements_{origin_of(buffer), &map_of(type), peer == MPI_PROC_NULL ? 0 : count},
        type_(type),
        peer_(peer),
        tag_(tag),
        comm_(comm) {}

  // Null if there is nothing to wait for.
  [[nodiscard]] MPI_Request post() const {
    if (peer_ == MPI_PROC_NULL) return MPI_REQUEST_NULL;
    if (mode_ == Mode::receive) return make(&Request::irecv);
    if (mode_ == Mode::buffered) return send_buffered();
    MPI_Request request = make(mode_ == Mode::synchronous ? &Request::issend : &Request::isend);
    require(mode_ != Mode::ready || !transfer_of(request)->unmatched, "before the receive has been posted");
    return request;
  }

  [[nodiscard]] MPI_Request start() const {
    MPI_Request request = post();
    return request == MPI_REQUEST_NULL ? repaired::finished_request() : request;
  }

  // It keeps the type and the communicator alive.
  [[nodiscard]] MPI_Request make_handle() const {
    return mode_ == Mode::receive ? make(&Request::recv_init) : make(&Request::send_init);
  }

  // Sends what the buffer holds now, from `packed`.
  [[nodiscard]] MPI_Request post_copy(std::vector<std::byte>& packed) const {
    if (peer_ == MPI_PROC_NULL) return MPI_REQUEST_NULL;
    packed.resize(static_cast<std::size_t>(elements_.bytes()));
    const int bytes = static_cast<int>(packed.size());
    checked_copy(elements_.origin, static_cast<int>(elements_.count), type_, packed.data(), bytes, MPI_PACKED);
    const Scoped signature(running->mpi.packed_from, elements_.map);
    return Request::isend(packed.data(), bytes, MPI_PACKED, peer_, tag_, comm_);
  }

 private:
  template <class Maker>
  MPI_Request make(Maker maker) const {
    return maker(const_cast<std::byte*>(elements_.origin), static_cast<int>(elements_.count), type_, peer_, tag_,
                 comm_);
  }

  [[nodiscard]] MPI_Request send_buffered() const {
    const std::shared_ptr<AttachedBuffer> attached = running->mpi.attached;
    require(attached != nullptr, "with no buffer attached");
    if (const std::int64_t room = attached->size - attached->taken; elements_.bytes() > room)
      refuse_call(fmt::format("for {} bytes, but the attached buffer has room for {}", elements_.bytes(), room));
    checked_list(static_cast<std::byte*>(attached->address), static_cast<int>(elements_.bytes()));
    MPI_Request request = make(&Request::ibsend);
    if (Transfer& transfer = *transfer_of(request); transfer.unmatched) {
      transfer.buffered_in = attached;
      attached->taken += transfer.bytes;
    }
    Request::wait(&request, MPI_STATUS_IGNORE);
    return MPI_REQUEST_NULL;
  }

  Mode mode_;
  Elements elements_;
  MPI_Datatype type_;
  int peer_;
  int tag_;
  MPI_Comm comm_;
};

int finish(MPI_Request request, MPI_Status* status = MPI_STATUS_IGNORE) {
  if (request != MPI_REQUEST_NULL) return Request::wait(&request, status);
  if (status != MPI_STATUS_IGNORE) *status = repaired::status_from_nobody;
  return MPI_SUCCESS;
}

template <Mode Way>
int send(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
  return finish(Side(Way, buffer, count, type, to, tag, comm).post());
}

int receive(void* buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Status* status) {
  return finish(Side(Mode::receive, buffer, count, type, from, tag, comm).post(), status);
}

template <Mode Way>
int start(const void* buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request* request) {
  return give(Side(Way, buffer, count, type, peer, tag, comm).start(), request);
}

template <Mode Way>
int init(const void* buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request* request) {
  const Side side(Way, buffer, count, type, peer, tag, comm);
  *request = side.make_handle();
  repaired::make_persistent(*request, [side] { return side.start(); });
  return MPI_SUCCESS;
}

int sendrecv(const void* send_buffer, int send_count, MPI_Datatype send_type, int to, int send_tag,
             void* receive_buffer, int receive_count, MPI_Datatype receive_type, int from, int receive_tag,
             MPI_Comm comm, MPI_Status* status) {
  const Side out(Mode::standard, send_buffer, send_count, send_type, to, send_tag, comm);
  const Side in(Mode::receive, receive_buffer, receive_count, receive_type, from, receive_tag, comm);

  MPI_Request incoming = in.post();
  finish(out.post());
  return finish(incoming, status);
}

int sendrecv_replace(void* buffer, int count, MPI_Datatype type, int to, int send_tag, int from, int receive_tag,
                     MPI_Comm comm, MPI_Status* status) {
  const Side in(Mode::receive, buffer, count, type, from, receive_tag, comm);
  std::vector<std::byte> packed;
  MPI_Request outgoing = Side(Mode::standard, buffer, count, type, to, send_tag, comm).post_copy(packed);
  MPI_Request incoming = in.post();
  finish(outgoing);
  return finish(incoming, status);
}

int buffer_attach(void* buffer, int size) {
  running->mpi.attached = std::make_shared<AttachedBuffer>(AttachedBuffer{buffer, size});
  return MPI_SUCCESS;
}

// It may wait for the messages, and does where no send is buffered for free.
int buffer_detach(void* buffer, int* size) {
  const std::shared_ptr<AttachedBuffer> attached = std::move(running->mpi.attached);
  while (world->c.send == SendMode::sync && attached && attached->taken > 0) let_others_run();
  *static_cast<void**>(buffer) = attached ? attached->address : nullptr;
  *size = attached ? attached->size : 0;
  return MPI_SUCCESS;
}

int iprobe(int from, int tag, MPI_Comm comm, int* flag, MPI_Status* status) {
  Transfer* latest = running->latest_probe.get();
  const bool is_same =
      latest != nullptr && latest->tag == tag && latest->communicator == comm->id() && running->mpi.probed_rank == from;
  running->mpi.probed_rank = from;
  *flag = 0;
  if (is_same && is_surely_in_vain(latest->polled_at)) return MPI_SUCCESS;
  MPI_Status found = repaired::status_from_nobody;
  const int code = MPI_Iprobe(from, tag, comm, flag, &found);
  if (*flag != 0 && running->latest_probe) running->latest_probe->polled_at = 0;
  if (*flag != 0 && status != MPI_STATUS_IGNORE) *status = found;
  return code;
}

// SimGrid's own polls for ever, so a deadlock would look like a hang.
int probe(int from, int tag, MPI_Comm comm, MPI_Status* status) {
  constexpr std::int64_t hopeless_yields = 2900;
  for (int flag = 0; iprobe(from, tag, comm, &flag, status), flag == 0;) {
    if (running->idle_yields > hopeless_yields && running->idle_since == fired.yields - world->idle_yields)
      simgrid::s4u::this_actor::suspend();
  }
  return MPI_SUCCESS;
}

// A matched probe takes the message out of the queue, here by receiving it.
struct ProbedMessage {
  std::vector<std::byte> packed;
  MPI_Status status;
  TypeMap signature;
};

void take_probed(MPI_Comm comm, const MPI_Status& probed, MPI_Message* message, MPI_Status* status) {
  if (status != MPI_STATUS_IGNORE) *status = probed;
  *message = MPI_MESSAGE_NO_PROC;
  if (probed.MPI_SOURCE == MPI_PROC_NULL) return;
  auto* taken = new ProbedMessage{std::vector<std::byte>(static_cast<std::size_t>(probed.count)), probed, {}};
  MPI_Request request = Request::irecv(taken->packed.data(), static_cast<int>(probed.count), MPI_PACKED,
                                       probed.MPI_SOURCE, probed.MPI_TAG, comm);
  taken->signature = transfer_of(request)->matched_send->signature();
  finish(request);
  *message = taken;
}

int mprobe(int from, int tag, MPI_Comm comm, MPI_Message* message, MPI_Status* status) {
  MPI_Status probed{};
  probe(from, tag, comm, &probed);
  take_probed(comm, probed, message, status);
  return MPI_SUCCESS;
}

int improbe(int from, int tag, MPI_Comm comm, int* flag, MPI_Message* message, MPI_Status* status) {
  MPI_Status probed{};
  iprobe(from, tag, comm, flag, &probed);
  if (*flag != 0) take_probed(comm, probed, message, status);
  return MPI_SUCCESS;
}

int mrecv(void* buffer, int count, MPI_Datatype type, MPI_Message* message, MPI_Status* status) {
  if (*message == MPI_MESSAGE_NO_PROC) return finish(MPI_REQUEST_NULL, status);

  const std::unique_ptr<ProbedMessage> taken(static_cast<ProbedMessage*>(std::exchange(*message, nullptr)));
  check_arrival(taken->signature, std::ssize(taken->packed), {origin_of(buffer), &map_of(type), count});
  if (status != MPI_STATUS_IGNORE) *status = taken->status;
  return checked_copy(taken->packed.data(), static_cast<int>(taken->packed.size()), MPI_PACKED, origin_of(buffer),
                      count, type);
}

int imrecv(void* buffer, int count, MPI_Datatype type, MPI_Message* message, MPI_Request* request) {
  MPI_Status status{};
  const int code = mrecv(buffer, count, type, message, &status);
  *request = repaired::finished_request(status);
  return code;
}

template <Mode Way>
void add_sends(Repairs& calls, const std::string& blocking, const char* nonblocking) {
  calls.add(blocking, &send<Way>);
  calls.add(nonblocking, &start<Way>);
  calls.add(blocking + "_init", &init<Way>);
}

}  // namespace
}  // namespace messages

void add_message_repairs(Repairs& calls) {
  using namespace messages;
  using enum Mode;
  add_sends<standard>(calls, "MPI_Send", "MPI_Isend");
  add_sends<synchronous>(calls, "MPI_Ssend", "MPI_Issend");
  add_sends<ready>(calls, "MPI_Rsend", "MPI_Irsend");
  add_sends<buffered>(calls, "MPI_Bsend", "MPI_Ibsend");
  calls.add("MPI_Recv", &messages::receive);
  calls.add("MPI_Irecv", &start<Mode::receive>);
  calls.add("MPI_Recv_init", &init<Mode::receive>);
  calls.add("MPI_Sendrecv", &sendrecv);
  calls.add("MPI_Sendrecv_replace", &sendrecv_replace);
  calls.add("MPI_Buffer_attach", &buffer_attach);
  calls.add("MPI_Buffer_detach", &buffer_detach);
  calls.add("MPI_Iprobe", &iprobe);
  calls.add("MPI_Probe", &probe);
  calls.add("MPI_Mprobe", &mprobe);
  calls.add("MPI_Improbe", &improbe);
  calls.add("MPI_Mrecv", &mrecv);
  calls.add("MPI_Imrecv", &imrecv);
}

}  // namespace collcheck::sim
