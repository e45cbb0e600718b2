// Point-to-point calls and probes. They go to SimGrid's requests, past its bindings.

#include <simgrid/s4u/Actor.hpp>

#include "worker/simgrid/repairs/repairs.hpp"
#include "worker/simgrid/speedups.hpp"
#include "worker/simgrid/transfers.hpp"

namespace collcheck::sim::repaired {

using smpi::Request;

enum class Mode { standard, synchronous, ready, buffered, receive };

// One side of a message.
struct Post {
  Mode mode;
  const void* buffer;
  int count;
  MPI_Datatype type;
  int peer;
  int tag;
  MPI_Comm comm;

  // Null if there is nothing to wait for.
  [[nodiscard]] MPI_Request post() const {
    if (peer == MPI_PROC_NULL) return MPI_REQUEST_NULL;
    if (mode == Mode::receive) return make(&Request::irecv);
    if (mode == Mode::buffered) return send_buffered();
    MPI_Request request = make(mode == Mode::synchronous ? &Request::issend : &Request::isend);
    require(mode != Mode::ready || !transfer_of(request)->unmatched, "before the receive has been posted");
    return request;
  }

  [[nodiscard]] MPI_Request start() const {
    MPI_Request request = post();
    return request == MPI_REQUEST_NULL ? finished_request() : request;
  }

  template <class Maker>
  MPI_Request make(Maker maker) const {
    return maker(origin_of(buffer), peer == MPI_PROC_NULL ? 0 : count, type, peer, tag, comm);
  }

  [[nodiscard]] MPI_Request send_buffered() const {
    const std::shared_ptr<AttachedBuffer> attached = running->mpi.attached;
    require(attached != nullptr, "with no buffer attached");
    const std::int64_t bytes = count * map_of(type).size();
    if (const std::int64_t room = attached->size - attached->taken; bytes > room)
      refuse_call(fmt::format("for {} bytes, but the attached buffer has room for {}", bytes, room));
    checked_list(static_cast<std::byte*>(attached->address), static_cast<int>(bytes));
    MPI_Request request = make(&Request::ibsend);
    if (Transfer& transfer = *transfer_of(request); transfer.unmatched) {
      transfer.buffered_in = attached;
      attached->taken += transfer.bytes;
    }
    Request::wait(&request, MPI_STATUS_IGNORE);
    return MPI_REQUEST_NULL;
  }
};

int finish(MPI_Request request, MPI_Status* status = MPI_STATUS_IGNORE) {
  if (request != MPI_REQUEST_NULL) return wait_for(&request, status);
  return give_status(status_from_nobody, status);
}

template <Mode Way>
int send(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
  return finish(Post{Way, buffer, count, type, to, tag, comm}.post());
}

int Recv(void* buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Status* status) {
  return finish(Post{Mode::receive, buffer, count, type, from, tag, comm}.post(), status);
}

template <Mode Way>
int start(const void* buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request* request) {
  return give(Post{Way, buffer, count, type, peer, tag, comm}.start(), request);
}

template <Mode Way>
int init(const void* buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request* request) {
  const Post side{Way, buffer, count, type, peer, tag, comm};
  // It is never started, but keeps the type and the communicator alive.
  *request = Way == Mode::receive ? side.make(&Request::recv_init) : side.make(&Request::send_init);
  make_persistent(*request, [side] { return side.start(); });
  return MPI_SUCCESS;
}

auto* Send = &send<Mode::standard>;
auto* Ssend = &send<Mode::synchronous>;
auto* Rsend = &send<Mode::ready>;
auto* Bsend = &send<Mode::buffered>;
auto* Isend = &start<Mode::standard>;
auto* Issend = &start<Mode::synchronous>;
auto* Irsend = &start<Mode::ready>;
auto* Ibsend = &start<Mode::buffered>;
auto* Irecv = &start<Mode::receive>;
auto* Send_init = &init<Mode::standard>;
auto* Ssend_init = &init<Mode::synchronous>;
auto* Rsend_init = &init<Mode::ready>;
auto* Bsend_init = &init<Mode::buffered>;
auto* Recv_init = &init<Mode::receive>;

int Sendrecv(const void* send_buffer, int send_count, MPI_Datatype send_type, int to, int send_tag,
             void* receive_buffer, int receive_count, MPI_Datatype receive_type, int from, int receive_tag,
             MPI_Comm comm, MPI_Status* status) {
  MPI_Request incoming =
      Post{Mode::receive, receive_buffer, receive_count, receive_type, from, receive_tag, comm}.post();
  Send(send_buffer, send_count, send_type, to, send_tag, comm);
  return finish(incoming, status);
}

int Sendrecv_replace(void* buffer, int count, MPI_Datatype type, int to, int send_tag, int from, int receive_tag,
                     MPI_Comm comm, MPI_Status* status) {
  const TypeMap& map = map_of(type);
  std::vector<std::byte> packed(static_cast<std::size_t>(count * map.size()));
  MPI_Request outgoing = MPI_REQUEST_NULL;
  if (const int bytes = static_cast<int>(packed.size()); to != MPI_PROC_NULL) {
    checked_copy(origin_of(buffer), count, type, packed.data(), bytes, MPI_PACKED);
    const Scoped signature(running->mpi.packed_from, &map);
    outgoing = Request::isend(packed.data(), bytes, MPI_PACKED, to, send_tag, comm);
  }
  MPI_Request incoming = Post{Mode::receive, buffer, count, type, from, receive_tag, comm}.post();
  finish(outgoing);
  return finish(incoming, status);
}

int Buffer_attach(void* buffer, int size) {
  running->mpi.attached = std::make_shared<AttachedBuffer>(AttachedBuffer{buffer, size});
  return MPI_SUCCESS;
}

// It may wait for the messages, and does where no send is buffered for free.
int Buffer_detach(void* buffer, int* size) {
  const std::shared_ptr<AttachedBuffer> attached = std::move(running->mpi.attached);
  while (world->c.send == SendMode::sync && attached && attached->taken > 0) let_others_run();
  *static_cast<void**>(buffer) = attached ? attached->address : nullptr;
  *size = attached ? attached->size : 0;
  return MPI_SUCCESS;
}

int Iprobe(int from, int tag, MPI_Comm comm, int* flag, MPI_Status* status) {
  std::optional<Transfer>& latest = running->latest_probe;
  const bool is_same =
      latest && latest->tag == tag && latest->communicator == comm->id() && running->mpi.probed_rank == from;
  running->mpi.probed_rank = from;
  *flag = 0;
  if (is_same && is_surely_in_vain(*latest)) return MPI_SUCCESS;
  const std::int64_t in_vain_since = is_same ? latest->in_vain_since : -1;
  MPI_Status found = status_from_nobody;
  const int code = MPI_Iprobe(from, tag, comm, flag, &found);
  if (latest) *flag != 0 ? latest->polled_at = 0 : latest->in_vain_since = in_vain_since;
  if (*flag != 0) give_status(found, status);
  return code;
}

// SimGrid's own polls for ever, so a deadlock would look like a hang.
int Probe(int from, int tag, MPI_Comm comm, MPI_Status* status) {
  for (int flag = 0; Iprobe(from, tag, comm, &flag, status), flag == 0;) {
    if (is_polling_hopeless()) simgrid::s4u::this_actor::suspend();
  }
  return MPI_SUCCESS;
}

// A matched probe takes the message out of the queue, here by receiving it.
struct ProbedMessage {
  std::vector<std::byte> packed;
  MPI_Status status;
  TypeMap signature;
};

int take_probed(MPI_Comm comm, const MPI_Status& probed, MPI_Message* message, MPI_Status* status) {
  give_status(probed, status);
  if (probed.MPI_SOURCE == MPI_PROC_NULL) return give(MPI_MESSAGE_NO_PROC, message);
  auto* taken = new ProbedMessage{std::vector<std::byte>(static_cast<std::size_t>(probed.count)), probed, {}};
  MPI_Request request = Request::irecv(taken->packed.data(), static_cast<int>(probed.count), MPI_PACKED,
                                       probed.MPI_SOURCE, probed.MPI_TAG, comm);
  taken->signature = transfer_of(request)->matched_send->signature();
  finish(request);
  return give(taken, message);
}

int Mprobe(int from, int tag, MPI_Comm comm, MPI_Message* message, MPI_Status* status) {
  MPI_Status probed{};
  Probe(from, tag, comm, &probed);
  return take_probed(comm, probed, message, status);
}

int Improbe(int from, int tag, MPI_Comm comm, int* flag, MPI_Message* message, MPI_Status* status) {
  MPI_Status probed{};
  Iprobe(from, tag, comm, flag, &probed);
  return *flag != 0 ? take_probed(comm, probed, message, status) : MPI_SUCCESS;
}

int Mrecv(void* buffer, int count, MPI_Datatype type, MPI_Message* message, MPI_Status* status) {
  if (*message == MPI_MESSAGE_NO_PROC) return finish(MPI_REQUEST_NULL, status);

  const std::unique_ptr<ProbedMessage> taken(static_cast<ProbedMessage*>(std::exchange(*message, nullptr)));
  check_arrival(taken->signature, std::ssize(taken->packed), {origin_of(buffer), &map_of(type), count});
  give_status(taken->status, status);
  return checked_copy(taken->packed.data(), static_cast<int>(taken->packed.size()), MPI_PACKED, origin_of(buffer),
                      count, type);
}

int Imrecv(void* buffer, int count, MPI_Datatype type, MPI_Message* message, MPI_Request* request) {
  MPI_Status status{};
  const int code = Mrecv(buffer, count, type, message, &status);
  *request = finished_request(status);
  return code;
}

}  // namespace collcheck::sim::repaired
