// Broadcasts through scratch. The first four functions are right; the others lose the scratch on one way out.
#include <mpi.h>
#include <stdlib.h>

#define BCAST(name) int name(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm)

BCAST(tidy) {
  int* scratch = malloc(sizeof(int));
  if (scratch == NULL) return MPI_ERR_NO_MEM;
  int code = MPI_Comm_size(comm, scratch);
  if (code == MPI_SUCCESS) code = MPI_Bcast(buffer, count, type, root, comm);
  free(scratch);
  return code;
}

// It ignores return codes, so a call that is not carried out leaves it with an unset request and an unset size.
BCAST(trusting) {
  int size;
  MPI_Request request;
  MPI_Comm_size(comm, &size);
  char* scratch = malloc((size_t)size);
  if (scratch == NULL) abort();
  scratch[size - 1] = 0;
  MPI_Ibcast(buffer, count, type, root, comm, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  free(scratch);
  return MPI_SUCCESS;
}

BCAST(returns_any_error) { return MPI_Bcast(buffer, count, type, root, comm); }

int starts(MPI_Comm comm, MPI_Request* request) { return MPI_Ibarrier(comm, request); }

BCAST(after_message) {
  void* scratch = malloc(8);
  if (MPI_Bcast(buffer, count, type, root, comm) != MPI_SUCCESS) return MPI_ERR_OTHER;
  free(scratch);
  return MPI_SUCCESS;
}

BCAST(after_query) {
  int size = 0;
  void* scratch = malloc(8);
  if (MPI_Type_size(type, &size) != MPI_SUCCESS) return MPI_ERR_OTHER;
  free(scratch);
  return MPI_Bcast(buffer, count, type, root, comm);
}

// The ranks agree that one of them has no memory, and the others forget theirs.
BCAST(after_peers_failure) {
  void* scratch = malloc(8);
  int is_short = scratch == NULL;
  if (MPI_Allreduce(MPI_IN_PLACE, &is_short, 1, MPI_INT, MPI_LOR, comm) == MPI_SUCCESS && is_short)
    return MPI_ERR_NO_MEM;
  free(scratch);
  return MPI_Bcast(buffer, count, type, root, comm);
}

BCAST(on_rare_count) {
  void* scratch = malloc(8);
  if (count == 987654) return MPI_ERR_COUNT;
  free(scratch);
  return MPI_Bcast(buffer, count, type, root, comm);
}
