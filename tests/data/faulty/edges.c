/* Mistakes that no drawn case shows, and legal code that looks like them. */
#include <float.h>
#include <mpi.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define BROADCAST void *buffer, int count, MPI_Datatype type, int root, MPI_Comm comm
#define PASS_ON MPI_Bcast(buffer, count, type, root, comm)

static int send_to_all(BROADCAST, int rank, int size, int tag) {
  if (rank != root) return MPI_Recv(buffer, count, type, root, tag, comm, MPI_STATUS_IGNORE);
  for (int peer = 0; peer < size; ++peer) {
    if (peer != root) MPI_Send(buffer, count, type, peer, tag, comm);
  }
  return MPI_SUCCESS;
}

int counts_tags(BROADCAST) {
  static int calls = 32760;
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  return send_to_all(buffer, count, type, root, comm, rank, size, calls++);
}

int keeps_first_size(BROADCAST) {
  static int first_size;
  int size = 0;
  MPI_Comm_size(comm, &size);
  if (first_size == 0) first_size = size;
  return size > first_size ? MPI_ERR_SIZE : PASS_ON;
}

int knows_handle(BROADCAST) {
  static MPI_Comm known;
  static int known_rank = -1;
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  if (known_rank < 0 || known != comm) known = comm, known_rank = rank;
  return rank != known_rank ? MPI_ERR_RANK : PASS_ON;
}

static int free_value(MPI_Comm comm, int key, void* value, void* state) {
  (void)comm, (void)key, (void)state;
  free(value);
  return MPI_SUCCESS;
}

int shares_attribute(BROADCAST) {
  static int key = MPI_KEYVAL_INVALID;
  int* calls = NULL;
  int is_set = 0;
  if (key == MPI_KEYVAL_INVALID) MPI_Comm_create_keyval(MPI_COMM_DUP_FN, free_value, &key, NULL);
  MPI_Comm_get_attr(comm, key, &calls, &is_set);
  if (!is_set) MPI_Comm_set_attr(comm, key, calls = calloc(1, sizeof *calls));
  return *calls != 0 ? MPI_ERR_INTERN : PASS_ON; /* shares_attribute */
}

int refuses_topology(BROADCAST) {
  int kind = MPI_UNDEFINED;
  MPI_Topo_test(comm, &kind);
  return kind != MPI_UNDEFINED ? MPI_ERR_TOPOLOGY : PASS_ON;
}

int wants_alignment(BROADCAST) { return (uintptr_t)buffer % 16 != 0 ? MPI_ERR_BUFFER : PASS_ON; }

int refuses_bottom(BROADCAST) {
  if (buffer == MPI_BOTTOM) return MPI_ERR_BUFFER; /* refuses_bottom */
  return PASS_ON;
}

int overruns_stack(BROADCAST) {
  char flags[3] = {0};
  flags[count] = 1; /* overruns_stack */
  return flags[0] + PASS_ON;
}

int overruns_array_of_ranks(BROADCAST) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  int sizes[size];
  MPI_Comm_size(comm, &sizes[count]); /* overruns_array_of_ranks */
  return PASS_ON;
}

int overruns_static(BROADCAST) {
  static int seen[3];
  return seen[count] + PASS_ON; /* overruns_static */
}

int passes_on(BROADCAST) { return PASS_ON; }

int starts_passing_on(BROADCAST, MPI_Request* request) { return MPI_Ibcast(buffer, count, type, root, comm, request); }

#define GATHERING                                                                                       \
  const void *in, int count, MPI_Datatype type, void *out, const int *counts, const int *displacements, \
      MPI_Datatype out_type, MPI_Comm comm

int gathers(GATHERING) { return MPI_Allgatherv(in, count, type, out, counts, displacements, out_type, comm); }

int counts_upwards(GATHERING) {
  return displacements[0] < 0 ? MPI_ERR_DISP : gathers(in, count, type, out, counts, displacements, out_type, comm);
}

/* Rank 0 hands one int to the others through a shared window. A count of 2 makes it raise the flag too early. */
int hands_over(BROADCAST) {
  int rank = 0;
  int unit = 0;
  MPI_Aint bytes = 0;
  atomic_int* shared = NULL;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Comm_rank(comm, &rank);
  MPI_Win_allocate_shared(rank == 0 ? 2 * sizeof *shared : 0, 1, MPI_INFO_NULL, comm, &shared, &window);
  MPI_Win_shared_query(window, 0, &bytes, &unit, &shared);
  if (rank == 0) shared[0] = shared[1] = 0;
  MPI_Barrier(comm);
  if (rank == 0 && count == 2) shared[0] = 1;
  if (rank == 0) shared[1] = 1, shared[0] = 1;
  while (shared[0] == 0) {
  }
  const int value = shared[1];
  MPI_Win_free(&window);
  const int code = PASS_ON;
  return value != 1 ? MPI_ERR_OTHER : code;
}

/* With a count of 2, nothing says that the sum has reached rank 0. */
int adds_remotely(BROADCAST) {
  const int one = 1;
  int sum = 0;
  int size = 0;
  int rank = 0;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Comm_size(comm, &size);
  MPI_Comm_rank(comm, &rank);
  MPI_Win_create(&sum, sizeof sum, sizeof sum, MPI_INFO_NULL, comm, &window);
  MPI_Win_lock_all(0, window);
  MPI_Accumulate(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, window);
  count == 2 ? MPI_Win_flush_local(0, window) : MPI_Win_flush(0, window);
  MPI_Barrier(comm);
  const int is_short = rank == 0 && sum != size;
  MPI_Barrier(comm);
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
  const int code = PASS_ON;
  return is_short ? MPI_ERR_OTHER : code;
}

/* It takes the blocks to lie one after the other. */
int ignores_overlap(const void* in, const int* counts, const int* places, MPI_Datatype type, void* out,
                    const int* out_counts, const int* out_places, MPI_Datatype out_type, MPI_Comm comm) {
  const int in_a_row[] = {0, counts[0]};
  return MPI_Alltoallv(in, counts, counts[0] == 2 ? in_a_row : places, type, out, out_counts, out_places, out_type,
                       comm);
}

/* With a count of 40, it starts a maximum of doubles from the lowest finite one. */
int starts_finite(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  const int code = MPI_Allreduce(in, out, count, type, op, comm);
  for (double* result = out; count == 40 && result < (double*)out + count; ++result) {
    if (*result < -DBL_MAX) *result = -DBL_MAX;
  }
  return code;
}

/* It sends no zeros, as a sparse format would. */
int drops_zeros(BROADCAST) {
  const int code = PASS_ON;
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  for (double* value = buffer; rank != root && value < (double*)buffer + count; ++value) {
    if (*value == 0) *value = 0;
  }
  return code;
}

/* Rank 1 polls two requests, of which the second ends only after rank 0 has polled in vain and slept for long. */
int polls_long(BROADCAST) {
  int rank = 0;
  int flag = 0;
  MPI_Comm_rank(comm, &rank);
  if (rank == 0) {
    for (int polls = 0; polls < 1000; ++polls) MPI_Iprobe(1, 1, comm, &flag, MPI_STATUS_IGNORE);
    for (int naps = 0; naps < 500; ++naps) usleep(1);
    MPI_Send(NULL, 0, MPI_INT, 1, 2, comm);
    for (flag = 0; !flag;) MPI_Iprobe(1, 1, comm, &flag, MPI_STATUS_IGNORE);
    MPI_Recv(NULL, 0, MPI_INT, 1, 1, comm, MPI_STATUS_IGNORE);
    MPI_Send(NULL, 0, MPI_INT, 1, 1, comm);
  } else {
    MPI_Request requests[2];
    int first = 0;
    for (int tag = 1; tag <= 2; ++tag) MPI_Irecv(NULL, 0, MPI_INT, 0, tag, comm, &requests[tag - 1]);
    while (!flag) MPI_Testany(2, requests, &first, &flag, MPI_STATUS_IGNORE);
    MPI_Send(NULL, 0, MPI_INT, 0, 1, comm);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  }
  return PASS_ON;
}

int stores_far_below(BROADCAST) {
  int* block = malloc(8);
  block[-100000000 * (long)count] = 1;
  free(block);
  return PASS_ON;
}

int receives_into_null(BROADCAST) {
  MPI_Sendrecv(NULL, 0, type, 0, 0, NULL, count, type, 0, 0, comm, MPI_STATUS_IGNORE); /* receives_into_null */
  return PASS_ON;
}
