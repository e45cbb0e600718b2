// Broadcasts through scratch. All but `careful` and `lender` are wrong, on an error exit or in how they use their
// blocks.
#include <mpi.h>
#include <stdlib.h>

enum Flaw { NONE, EXIT_LEAK, NULL_USE, KEPT, READ_PAST, READ_FREED, UNSET_BRANCH };

volatile int sink;

static int through_scratch(enum Flaw flaw, void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  static void* table;
  int* first = malloc(2 * sizeof(int));
  if (first == NULL) return MPI_ERR_NO_MEM;
  int* second = malloc(sizeof(int));
  if (second == NULL && flaw != NULL_USE) {
    if (flaw != EXIT_LEAK) free(first);
    return MPI_ERR_NO_MEM;
  }
  *(volatile int*)second = first[0] = root;
  if (flaw == KEPT && table == NULL) table = malloc(16);
  if (flaw == READ_PAST) sink = ((volatile int*)first)[2];
  if (flaw == UNSET_BRANCH && ((volatile int*)first)[1] == 7) sink++;
  free(first);
  if (flaw == READ_FREED) sink = *(volatile int*)first;
  free(second);
  return MPI_Bcast(buffer, count, type, root, comm);
}

#define BCAST(name, flaw)                                                         \
  int name(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm) { \
    return through_scratch(flaw, buffer, count, type, root, comm);                \
  }

BCAST(exit_leak, EXIT_LEAK)
BCAST(null_use, NULL_USE)
BCAST(kept, KEPT)
BCAST(read_past, READ_PAST)
BCAST(read_freed, READ_FREED)
BCAST(unset_branch, UNSET_BRANCH)

// It must not free what its pending receive holds, but must once that is complete.
static int with_token(int waits_first, void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  MPI_Request request;
  int* token = malloc(sizeof(int));
  if (token == NULL) return MPI_ERR_NO_MEM;
  MPI_Irecv(token, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
  if (waits_first) {
    MPI_Send(&root, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  int* copy = malloc(sizeof(int));
  if (copy == NULL) return MPI_ERR_NO_MEM;
  *copy = root;
  if (!waits_first) MPI_Send(copy, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  free(copy);
  free(token);
  return MPI_Bcast(buffer, count, type, root, comm);
}

int lender(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  return with_token(0, buffer, count, type, root, comm);
}

int forgetful_lender(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  return with_token(1, buffer, count, type, root, comm);
}

int careful(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  void* scratch = malloc(8);
  if (scratch == NULL) abort();
  const int code = MPI_Bcast(buffer, count, type, root, comm);
  free(scratch);
  return code;
}

// Its persistent request is over when the second allocation fails, so nothing holds the first block any more.
int restarter(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  int* lent = malloc(sizeof(int));
  if (lent == NULL) return MPI_ERR_NO_MEM;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Recv_init(lent, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
  MPI_Start(&request);
  MPI_Send(&root, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Request_free(&request);
  void* volatile second = malloc(8);
  if (second == NULL) return MPI_ERR_NO_MEM;
  free(second);
  free(lent);
  return MPI_Bcast(buffer, count, type, root, comm);
}

int regrower(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  return MPI_Bcast(realloc(buffer, 64), count, type, root, comm);
}
