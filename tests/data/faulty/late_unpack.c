// A nonblocking broadcast that uses the caller's type at completion, and holds no reference to it.
#include <mpi.h>
#include <stdlib.h>

struct Pending {
  void* data;
  int count;
  MPI_Datatype type;
  MPI_Comm comm;
  char* packed;
  int bytes;
};

static int query(void* state, MPI_Status* status) { return MPI_SUCCESS; }
static int cancel(void* state, int complete) { return MPI_SUCCESS; }

static int unpack(void* state) {
  struct Pending* call = state;
  int position = 0;
  int error = MPI_Unpack(call->packed, call->bytes, &position, call->data, call->count, call->type, call->comm);
  free(call->packed);
  free(call);
  return error;
}

int unpacks_late(void* data, int count, MPI_Datatype type, int root, MPI_Comm comm, MPI_Request* request) {
  struct Pending* call = malloc(sizeof *call);
  int rank, position = 0;
  *call = (struct Pending){data, count, type, comm};
  MPI_Comm_rank(comm, &rank);
  MPI_Pack_size(count, type, comm, &call->bytes);
  call->packed = malloc(call->bytes);
  if (rank == root) MPI_Pack(data, count, type, call->packed, call->bytes, &position, comm);
  MPI_Bcast(call->packed, call->bytes, MPI_PACKED, root, comm);
  MPI_Grequest_start(query, unpack, cancel, call, request);
  return MPI_Grequest_complete(*request);
}
