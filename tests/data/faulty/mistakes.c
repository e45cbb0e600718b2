/* One mistake a function. The comment at the end of a line names the function, and is where its finding must point. */
#include <assert.h>
#include <collcheck/tmp_buffer.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#define BCAST(name) int name(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm)
#define ALLREDUCE(name) int name(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
#define FORWARD return MPI_Bcast(buffer, count, type, root, comm)

static int rank_in(MPI_Comm comm) {
  int rank;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

static int size_of(MPI_Comm comm) {
  int size;
  MPI_Comm_size(comm, &size);
  return size;
}

BCAST(leaks_on_odd_sizes) {
  void* scratch = malloc(8); /* leaks_on_odd_sizes */
  if (size_of(comm) % 2 == 0) free(scratch);
  FORWARD;
}

BCAST(keeps_a_communicator) {
  MPI_Comm copy;
  MPI_Comm_dup(comm, &copy); /* keeps_a_communicator */
  return MPI_Bcast(buffer, count, type, root, copy);
}

BCAST(forgets_a_request) {
  MPI_Request request;
  MPI_Isend(NULL, 0, MPI_INT, rank_in(comm), 0, comm, &request); /* forgets_a_request */
  MPI_Recv(NULL, 0, MPI_INT, rank_in(comm), 0, comm, MPI_STATUS_IGNORE);
  FORWARD;
}

BCAST(keeps_a_persistent_request) {
  MPI_Request request;
  MPI_Recv_init(NULL, 0, MPI_INT, root, 0, comm, &request); /* keeps_a_persistent_request */
  FORWARD;
}

BCAST(frees_twice) {
  void* scratch = smpi_get_tmp_sendbuffer(8);
  if (root != 0) smpi_free_tmp_buffer(scratch);
  smpi_free_tmp_buffer(scratch); /* frees_twice */
  FORWARD;
}

BCAST(frees_a_shifted_pointer) {
  MPI_Aint lb, extent;
  MPI_Type_get_extent(type, &lb, &extent);
  char* scratch = (char*)malloc(64) - lb;
  free(scratch); /* frees_a_shifted_pointer */
  FORWARD;
}

BCAST(mixes_allocators) {
  free(smpi_get_tmp_recvbuffer(8)); /* mixes_allocators */
  FORWARD;
}

BCAST(writes_one_byte_too_far) {
  char* flags = malloc(size_of(comm));
  for (int i = 0; i <= size_of(comm); i++) flags[i] = 0; /* writes_one_byte_too_far */
  free(flags);
  FORWARD;
}

BCAST(sizes_scratch_by_the_size) {
  int size;
  MPI_Type_size(type, &size);
  void* scratch = malloc(count * size);
  MPI_Bcast(buffer, count, type, root, comm);
  MPI_Comm self = MPI_COMM_SELF;
  MPI_Sendrecv(buffer, count, type, 0, 0, scratch, count, type, 0, 0, self, NULL); /* sizes_scratch_by_the_size */
  free(scratch);
  return MPI_SUCCESS;
}

BCAST(has_too_few_requests) {
  const int size = size_of(comm);
  MPI_Request* requests = malloc((size - 1) * sizeof *requests);
  for (int i = 0; i < size; i++) {
    MPI_Isend(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, comm, &requests[i]); /* has_too_few_requests */
  }
  MPI_Waitall(size, requests, MPI_STATUSES_IGNORE);
  free(requests);
  FORWARD;
}

BCAST(reads_after_free) {
  int* saved = malloc(sizeof *saved);
  *saved = root;
  free(saved);
  const int again = *saved; /* reads_after_free */
  return MPI_Bcast(buffer, count, type, again, comm);
}

BCAST(passes_freed_counts) {
  int* counts = calloc(size_of(comm), sizeof *counts);
  free(counts);
  MPI_Allgatherv(NULL, 0, MPI_INT, NULL, counts, counts, MPI_INT, comm); /* passes_freed_counts */
  FORWARD;
}

BCAST(trusts_fresh_memory) {
  int* skip = malloc(sizeof *skip); /* trusts_fresh_memory */
  const int code = *skip ? MPI_SUCCESS : MPI_Bcast(buffer, count, type, root, comm);
  free(skip);
  return code;
}

BCAST(drops_the_data) { return MPI_Bcast(buffer, size_of(comm) > 4 ? 0 : count, type, root, comm); }

BCAST(frees_the_callers_type) {
  int integers, addresses, types, combiner;
  MPI_Bcast(buffer, count, type, root, comm);
  MPI_Type_get_envelope(type, &integers, &addresses, &types, &combiner);
  return combiner == MPI_COMBINER_NAMED ? MPI_SUCCESS : MPI_Type_free(&type); /* frees_the_callers_type */
}

BCAST(leans_on_buffering) {
  const int rank = rank_in(comm), size = size_of(comm);
  int token = 0;
  MPI_Send(&rank, 1, MPI_INT, (rank + 1) % size, 0, comm); /* leans_on_buffering */
  MPI_Recv(&token, 1, MPI_INT, (rank + size - 1) % size, 0, comm, MPI_STATUS_IGNORE);
  FORWARD;
}

BCAST(probes_for_nothing) {
  if (size_of(comm) == 3) MPI_Probe(root, 0, comm, MPI_STATUS_IGNORE); /* probes_for_nothing */
  FORWARD;
}

BCAST(polls_for_nothing) {
  for (int there = root == 0; !there;) MPI_Iprobe(root, 0, comm, &there, MPI_STATUS_IGNORE); /* polls_for_nothing */
  FORWARD;
}

BCAST(spins) {
  for (int step = count; step < 1;) step *= 2; /* spins */
  FORWARD;
}

BCAST(divides_by_the_count) {
  const int segments = 64 / count; /* divides_by_the_count */
  return MPI_Bcast(buffer, count, type, root + segments * 0, comm);
}

BCAST(asserts_too_much) {
  assert(size_of(comm) != 5); /* asserts_too_much */
  FORWARD;
}

BCAST(sends_to_nobody) {
  if (root == 2) MPI_Send(NULL, 0, MPI_INT, size_of(comm), 0, comm); /* sends_to_nobody */
  FORWARD;
}

BCAST(starts_twice) {
  MPI_Request request;
  MPI_Recv_init(NULL, 0, MPI_INT, root, 0, comm, &request);
  MPI_Start(&request);
  MPI_Start(&request); /* starts_twice */
  FORWARD;
}

BCAST(leaves_a_message) {
  MPI_Request request;
  MPI_Isend(NULL, 0, MPI_INT, root, 0, comm, &request); /* leaves_a_message */
  MPI_Request_free(&request);
  FORWARD;
}

ALLREDUCE(passes_in_place_on) {
  MPI_Reduce(in, out, count, type, op, 0, comm); /* passes_in_place_on */
  return MPI_Bcast(out, count, type, 0, comm);
}

ALLREDUCE(reduces_into_its_input) {
  if (in == MPI_IN_PLACE) return MPI_Allreduce(in, out, count, type, op, comm);
  MPI_Allreduce(MPI_IN_PLACE, (void*)in, count, type, op, comm); /* reduces_into_its_input */
  return MPI_Sendrecv(in, count, type, 0, 0, out, count, type, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
}
