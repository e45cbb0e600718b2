#include "simgrid/mpi_repairs.hpp"

#include <memory>
#include <vector>

#include "simgrid/transfers.hpp"
#include "simgrid/type_repair.hpp"

namespace collcheck::sim::repaired {
namespace {

// A matched probe takes the message out of the queue, here by receiving it.
struct ProbedMessage {
  std::vector<std::byte> packed;
  MPI_Status status;
};

int take_probed(MPI_Comm comm, const MPI_Status& probed, MPI_Message* message, MPI_Status* status) {
  auto taken = std::make_unique<ProbedMessage>(
      ProbedMessage{std::vector<std::byte>(static_cast<std::size_t>(probed.count)), probed});
  const int code = MPI_Recv(taken->packed.data(), static_cast<int>(probed.count), MPI_PACKED, probed.MPI_SOURCE,
                            probed.MPI_TAG, comm, MPI_STATUS_IGNORE);
  if (status != MPI_STATUS_IGNORE) *status = probed;
  *message = taken.release();
  return code;
}

}  // namespace

int comm_split_type(MPI_Comm comm, int split_type, int key, MPI_Info /*info*/, MPI_Comm* made) {
  const int node = world->c.nodes[static_cast<std::size_t>(running->world_rank)];
  return MPI_Comm_split(comm, split_type == MPI_COMM_TYPE_SHARED ? node : MPI_UNDEFINED, key, made);
}

int type_get_true_extent(MPI_Datatype type, MPI_Aint* lb, MPI_Aint* extent) {
  const int code = MPI_Type_get_true_extent(type, lb, extent);
  if (code != MPI_SUCCESS) return code;
  const ByteRange data = map_of(type).data_range(1);
  *lb = data.low;
  *extent = data.size();
  return MPI_SUCCESS;
}

int type_get_true_extent_x(MPI_Datatype type, MPI_Count* lb, MPI_Count* extent) {
  MPI_Aint narrow_lb = 0;
  MPI_Aint narrow_extent = 0;
  const int code = type_get_true_extent(type, &narrow_lb, &narrow_extent);
  *lb = narrow_lb;
  *extent = narrow_extent;
  return code;
}

int type_create_subarray(int dimensions, const int* sizes, const int* subsizes, const int* starts, int order,
                         MPI_Datatype old, MPI_Datatype* made) {
  MPI_Type_dup(old, made);
  for (int step = 0; step < dimensions; ++step) {
    const int dimension = order == MPI_ORDER_C ? dimensions - 1 - step : step;
    const MPI_Aint extent = map_of(*made).extent();
    MPI_Datatype row = MPI_DATATYPE_NULL;
    const int code = MPI_Type_indexed(1, &subsizes[dimension], &starts[dimension], *made, &row);
    if (code != MPI_SUCCESS) return code;
    MPI_Type_free(made);
    MPI_Type_create_resized(row, 0, sizes[dimension] * extent, made);
    MPI_Type_free(&row);
  }
  return MPI_SUCCESS;
}

// SimGrid's own overflow their array of lengths when the length is 0.
int type_create_indexed_block(int count, int length, const int* indices, MPI_Datatype old, MPI_Datatype* made) {
  return MPI_Type_indexed(count, std::vector(static_cast<std::size_t>(std::max(count, 1)), length).data(), indices, old,
                          made);
}

int type_create_hindexed_block(int count, int length, const MPI_Aint* offsets, MPI_Datatype old, MPI_Datatype* made) {
  return MPI_Type_create_hindexed(count, std::vector(static_cast<std::size_t>(std::max(count, 1)), length).data(),
                                  offsets, old, made);
}

int get_elements(const MPI_Status* status, MPI_Datatype type, int* count) {
  std::int64_t left = status->count;
  *count = 0;
  map_of(type).for_each_run(left, [&](const ScalarRun& run) {
    *count += static_cast<int>(std::min(left, run.bytes()) / run.scalar->size);
    left -= run.bytes();
  });
  return MPI_SUCCESS;
}

int sendrecv(const void* send_buffer, int send_count, MPI_Datatype send_type, int to, int send_tag,
             void* receive_buffer, int receive_count, MPI_Datatype receive_type, int from, int receive_tag,
             MPI_Comm comm, MPI_Status* status) {
  MPI_Request receive = MPI_REQUEST_NULL;
  MPI_Request send = MPI_REQUEST_NULL;
  int code = MPI_Irecv(receive_buffer, receive_count, receive_type, from, receive_tag, comm, &receive);
  if (code == MPI_SUCCESS) code = MPI_Isend(send_buffer, send_count, send_type, to, send_tag, comm, &send);
  if (code == MPI_SUCCESS) code = MPI_Wait(&send, MPI_STATUS_IGNORE);
  return code == MPI_SUCCESS ? MPI_Wait(&receive, status) : code;
}

int sendrecv_replace(void* buffer, int count, MPI_Datatype type, int to, int send_tag, int from, int receive_tag,
                     MPI_Comm comm, MPI_Status* status) {
  std::vector<std::byte> packed(static_cast<std::size_t>(std::max<std::int64_t>(0, count * map_of(type).size())));
  const int bytes = static_cast<int>(packed.size());
  checked_copy(buffer, count, type, packed.data(), bytes, MPI_PACKED);
  return sendrecv(packed.data(), bytes, MPI_PACKED, to, send_tag, buffer, count, type, from, receive_tag, comm, status);
}

int mprobe(int from, int tag, MPI_Comm comm, MPI_Message* message, MPI_Status* status) {
  MPI_Status probed{};
  const int code = MPI_Probe(from, tag, comm, &probed);
  return code == MPI_SUCCESS ? take_probed(comm, probed, message, status) : code;
}

int improbe(int from, int tag, MPI_Comm comm, int* flag, MPI_Message* message, MPI_Status* status) {
  MPI_Status probed{};
  const int code = MPI_Iprobe(from, tag, comm, flag, &probed);
  return code == MPI_SUCCESS && *flag != 0 ? take_probed(comm, probed, message, status) : code;
}

int mrecv(void* buffer, int count, MPI_Datatype type, MPI_Message* message, MPI_Status* status) {
  const std::unique_ptr<ProbedMessage> taken(static_cast<ProbedMessage*>(std::exchange(*message, nullptr)));
  if (status != MPI_STATUS_IGNORE) *status = taken->status;
  return checked_copy(taken->packed.data(), static_cast<int>(taken->packed.size()), MPI_PACKED, buffer, count, type);
}

// SimGrid's own passes over eager sends and nonblocking collectives, and then says that nothing is pending.
int testany(int count, MPI_Request* requests, int* index, int* flag, MPI_Status* status) {
  *flag = 1;
  *index = MPI_UNDEFINED;
  for (int i = 0; i < count; ++i) {
    const Transfer* transfer = transfer_of(requests[i]);
    if (requests[i] == MPI_REQUEST_NULL ||
        (transfer != nullptr && !transfer->active && (transfer->sends() || transfer->receives())))
      continue;
    const int code = MPI_Test(&requests[i], flag, status);
    if (*flag != 0) *index = i;
    if (*flag != 0 || code != MPI_SUCCESS) return code;
  }
  return MPI_SUCCESS;
}

// SimGrid would destroy an active request while its message is still under way.
int request_free(MPI_Request* request) {
  Transfer* transfer = transfer_of(*request);
  if (transfer == nullptr || !transfer->active) return MPI_Request_free(request);
  transfer->given_up = true;
  running->freed_while_active.push_back(std::exchange(*request, MPI_REQUEST_NULL));
  return MPI_SUCCESS;
}

void complete_freed_requests() {
  for (MPI_Request request : running->freed_while_active) {
    if (transfer_of(request)->unmatched) continue;
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
  }
}

}  // namespace collcheck::sim::repaired
