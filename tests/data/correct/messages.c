/* Correct broadcasts, each on another corner of MPI's point-to-point calls. They abort where MPI misbehaves. */
#include <assert.h>
#include <mpi.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#define BCAST(name) int name(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm)
#define RANK_AND_SIZE         \
  int rank, size;             \
  MPI_Comm_rank(comm, &rank); \
  MPI_Comm_size(comm, &size)

/* A chain from the root, with MPI_PROC_NULL at both ends. */
static int before(int rank, int size, int root) { return rank == root ? MPI_PROC_NULL : (rank + size - 1) % size; }
static int after(int rank, int size, int root) { return (rank + 1) % size == root ? MPI_PROC_NULL : (rank + 1) % size; }

static int bytes_of(int count, MPI_Datatype type) {
  int size;
  MPI_Type_size(type, &size);
  return count * size;
}

BCAST(null_neighbours) {
  RANK_AND_SIZE;
  MPI_Request request;
  MPI_Status status;
  int done = 0;
  MPI_Irecv(buffer, count, type, before(rank, size, root), 0, comm, &request);
  while (!done) MPI_Test(&request, &done, &status);
  assert(status.MPI_SOURCE == before(rank, size, root) && request == MPI_REQUEST_NULL);
  done = 0;
  MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  assert(done);
  MPI_Sendrecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, NULL, 0, MPI_INT, MPI_PROC_NULL, 0, comm, &status);
  return MPI_Send(buffer, count, type, after(rank, size, root), 0, comm);
}

/* The send is made before its data is there, and both are started three times. */
BCAST(persistent) {
  RANK_AND_SIZE;
  MPI_Request requests[2];
  int index;
  MPI_Recv_init(buffer, count, type, before(rank, size, root), 0, comm, &requests[0]);
  MPI_Send_init(buffer, count, type, after(rank, size, root), 0, comm, &requests[1]);
  for (int round = 0; round < 3; round++) {
    MPI_Start(&requests[0]);
    MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
    assert(index == 0);
    MPI_Startall(1, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  }
  int completed, indices[2];
  MPI_Testsome(2, requests, &completed, indices, MPI_STATUSES_IGNORE);
  assert(completed == MPI_UNDEFINED);
  MPI_Request_free(&requests[0]);
  return MPI_Request_free(&requests[1]);
}

/* The root's sends to all others, or another rank's receive. Returns how many. */
static int post(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm, MPI_Request** requests) {
  RANK_AND_SIZE;
  int posted = 0;
  *requests = malloc(size * sizeof **requests);
  if (rank != root) MPI_Irecv(buffer, count, type, root, MPI_ANY_TAG, comm, &(*requests)[posted++]);
  for (int peer = 0; rank == root && peer < size; peer++) {
    if (peer != root) MPI_Isend(buffer, count, type, peer, 7, comm, &(*requests)[posted++]);
  }
  return posted;
}

BCAST(any_and_some) {
  MPI_Request* requests;
  const int posted = post(buffer, count, type, root, comm, &requests);
  int* indices = malloc(posted * sizeof *indices);
  int left = posted, index = 0, flag, completed;
  for (int turn = root; left > 0; turn++) {
    if (turn % 4 == 0) MPI_Testany(posted, requests, &index, &flag, MPI_STATUS_IGNORE), completed = flag;
    if (turn % 4 == 1) MPI_Testsome(posted, requests, &completed, indices, MPI_STATUSES_IGNORE);
    if (turn % 4 == 2) MPI_Waitany(posted, requests, &index, MPI_STATUS_IGNORE), completed = 1;
    if (turn % 4 == 3) MPI_Waitsome(posted, requests, &completed, indices, MPI_STATUSES_IGNORE);
    assert(completed != MPI_UNDEFINED);
    left -= completed;
  }
  MPI_Waitany(posted, requests, &index, MPI_STATUS_IGNORE);
  MPI_Waitsome(posted, requests, &completed, indices, MPI_STATUSES_IGNORE);
  assert(left == 0 && index == MPI_UNDEFINED && completed == MPI_UNDEFINED);
  free(indices);
  free(requests);
  return MPI_SUCCESS;
}

/* A failed MPI_Testall completes nothing, so the last one has every status. */
BCAST(testall_keeps_statuses) {
  RANK_AND_SIZE;
  MPI_Request requests[3] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  MPI_Status statuses[3];
  MPI_Irecv(NULL, 0, MPI_INT, rank, 5, comm, &requests[0]);
  MPI_Isend(NULL, 0, MPI_INT, rank, 5, comm, &requests[1]);
  MPI_Ibcast(buffer, count, type, root, comm, &requests[2]);
  for (int done = 0; !done; usleep(100000)) MPI_Testall(3, requests, &done, statuses);
  assert(statuses[0].MPI_SOURCE == rank && statuses[0].MPI_TAG == 5);
  return MPI_SUCCESS;
}

BCAST(get_status) {
  MPI_Request* requests;
  const int posted = post(buffer, count, type, root, comm, &requests);
  for (int i = 0; i < posted; i++) {
    for (int done = 0; !done; sched_yield()) MPI_Request_get_status(requests[i], &done, MPI_STATUS_IGNORE);
    MPI_Request_free(&requests[i]);
  }
  free(requests);
  return MPI_SUCCESS;
}

BCAST(probes) {
  RANK_AND_SIZE;
  MPI_Status status;
  const int from = before(rank, size, root);
  for (int there = 0; !there;) MPI_Iprobe(from, MPI_ANY_TAG, comm, &there, &status);
  MPI_Probe(from, 3, comm, &status);
  int bytes, elements;
  MPI_Get_count(&status, MPI_BYTE, &bytes);
  MPI_Get_count(&status, type, &elements);
  assert(rank == root || (bytes == bytes_of(count, type) && (bytes == 0 || elements == count)));
  MPI_Recv(buffer, count, type, status.MPI_SOURCE, 3, comm, &status);
  return MPI_Ssend(buffer, count, type, after(rank, size, root), 3, comm);
}

BCAST(matched_probes) {
  RANK_AND_SIZE;
  MPI_Message message;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Mprobe(before(rank, size, root), 0, comm, &message, MPI_STATUS_IGNORE);
  if (rank % 2 == 0) MPI_Mrecv(buffer, count, type, &message, MPI_STATUS_IGNORE);
  if (rank % 2 == 1) MPI_Imrecv(buffer, count, type, &message, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  return MPI_Send(buffer, count, type, after(rank, size, root), 0, comm);
}

/* A reply tells the sender that its freed request is over. */
BCAST(freed_request) {
  RANK_AND_SIZE;
  MPI_Request request;
  MPI_Recv(buffer, count, type, before(rank, size, root), 0, comm, MPI_STATUS_IGNORE);
  MPI_Isend(buffer, count, type, after(rank, size, root), 0, comm, &request);
  MPI_Request_free(&request);
  MPI_Recv(NULL, 0, MPI_INT, after(rank, size, root), 1, comm, MPI_STATUS_IGNORE);
  return MPI_Send(NULL, 0, MPI_INT, before(rank, size, root), 1, comm);
}

/* One receive is cancelled in time, and one too late. */
BCAST(cancelled) {
  RANK_AND_SIZE;
  int value = 0, was_cancelled;
  MPI_Request request, send;
  MPI_Status status;
  MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 9, comm, &request);
  MPI_Cancel(&request);
  MPI_Wait(&request, &status);
  MPI_Test_cancelled(&status, &was_cancelled);
  assert(was_cancelled);
  MPI_Irecv(&value, 1, MPI_INT, rank, 8, comm, &request);
  MPI_Issend(&size, 1, MPI_INT, rank, 8, comm, &send);
  MPI_Cancel(&request);
  MPI_Wait(&request, &status);
  MPI_Test_cancelled(&status, &was_cancelled);
  if (was_cancelled) MPI_Recv(&value, 1, MPI_INT, rank, 8, comm, MPI_STATUS_IGNORE);
  MPI_Wait(&send, MPI_STATUS_IGNORE);
  assert(value == size);
  return MPI_Bcast(buffer, count, type, root, comm);
}

BCAST(buffered) {
  RANK_AND_SIZE;
  int room = bytes_of(count, type) + MPI_BSEND_OVERHEAD;
  void* attached = malloc(room);
  MPI_Buffer_attach(attached, room);
  MPI_Recv(buffer, count, type, before(rank, size, root), 0, comm, MPI_STATUS_IGNORE);
  MPI_Bsend(buffer, count, type, after(rank, size, root), 0, comm);
  MPI_Buffer_detach(&attached, &room);
  free(attached);
  return MPI_SUCCESS;
}

BCAST(packed) {
  RANK_AND_SIZE;
  int room, position = 0;
  MPI_Pack_size(count, type, comm, &room);
  char* bytes = room > 0 ? malloc(room) : NULL;
  if (rank == root) MPI_Pack(buffer, count, type, bytes, room, &position, comm);
  MPI_Bcast(bytes, bytes_of(count, type), MPI_PACKED, root, comm);
  if (rank != root) MPI_Unpack(bytes, room, &position, buffer, count, type, comm);
  free(bytes);
  return MPI_SUCCESS;
}

/* A header and the data in one message, by absolute addresses. */
BCAST(from_bottom) {
  RANK_AND_SIZE;
  int header = rank, lengths[2] = {1, count};
  MPI_Aint addresses[2];
  MPI_Datatype members[2] = {MPI_INT, MPI_DATATYPE_NULL}, both;
  MPI_Type_dup(type, &members[1]);
  MPI_Get_address(&header, &addresses[0]);
  MPI_Get_address(buffer, &addresses[1]);
  MPI_Type_create_struct(2, lengths, addresses, members, &both);
  MPI_Type_free(&members[1]);
  MPI_Type_commit(&both);
  MPI_Recv(MPI_BOTTOM, 1, both, before(rank, size, root), 0, comm, MPI_STATUS_IGNORE);
  MPI_Send(MPI_BOTTOM, 1, both, after(rank, size, root), 0, comm);
  MPI_Bcast(MPI_BOTTOM, 1, both, root, comm);
  assert(header == root);
  return MPI_Type_free(&both);
}

/* Each rank's share of a node's window has another size, and the node's leader fills them all. */
BCAST(shared_window) {
  MPI_Comm node;
  MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  int place, places, unit;
  MPI_Comm_rank(node, &place);
  MPI_Comm_size(node, &places);
  volatile int* own;
  MPI_Win window;
  MPI_Win_allocate_shared((place + 1) * sizeof(int), sizeof(int), MPI_INFO_NULL, node, (void*)&own, &window);
  own[place] = -1;
  MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
  MPI_Barrier(node);
  for (int peer = 0; place == 0 && peer < places; peer++) {
    int* share;
    MPI_Aint bytes;
    MPI_Win_shared_query(window, peer, &bytes, &unit, &share);
    share[bytes / sizeof(int) - 1] = peer;
  }
  while (own[place] != place) MPI_Win_sync(window);
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
  MPI_Comm_free(&node);
  return MPI_Bcast(buffer, count, type, root, comm);
}

BCAST(one_sided) {
  RANK_AND_SIZE;
  const int room = bytes_of(count, type);
  int position = 0;
  char* bytes = malloc(room + 1);
  if (rank == root) MPI_Pack(buffer, count, type, bytes, room, &position, comm);
  MPI_Win window;
  MPI_Win_create(bytes, room, 1, MPI_INFO_NULL, comm, &window);
  MPI_Win_fence(0, window);
  if (rank != root) MPI_Get(bytes, room, MPI_BYTE, root, 0, room, MPI_BYTE, window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
  if (rank != root) MPI_Unpack(bytes, room, &position, buffer, count, type, comm);
  free(bytes);
  return MPI_SUCCESS;
}

BCAST(other_communicators) {
  RANK_AND_SIZE;
  MPI_Comm copy, ring, again;
  MPI_Request request;
  MPI_Comm_idup(comm, &copy, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  int periodic = 1, left, right, token = rank;
  MPI_Cart_create(copy, 1, &size, &periodic, 0, &ring);
  MPI_Cart_shift(ring, 0, 1, &left, &right);
  MPI_Sendrecv_replace(&token, 1, MPI_INT, right, 0, left, 0, ring, MPI_STATUS_IGNORE);
  assert(token == left);
  MPI_Group group;
  MPI_Comm_group(ring, &group);
  MPI_Comm_create_group(comm, group, 0, &again);
  MPI_Group_free(&group);
  MPI_Comm_free(&ring);
  MPI_Comm_free(&copy);
  MPI_Comm_set_errhandler(again, MPI_ERRORS_RETURN);
  MPI_Bcast(buffer, count, type, root, again);
  return MPI_Comm_free(&again);
}
