// A reduce that passes the partial result from the last rank down to rank 0, which hands it to the root. Operands stay
// in rank order, so the op need not commute.
#include <collcheck/tmp_buffer.h>
#include <mpi.h>

int chain_reduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm) {
  if (count == 0) return MPI_SUCCESS;
  const int tag = 0;
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);

  // An element's data starts `start` bytes from its address and covers `span` bytes.
  MPI_Aint start = 0;
  MPI_Aint span = 0;
  MPI_Aint lower_bound = 0;
  MPI_Aint extent = 0;
  MPI_Type_get_true_extent(type, &start, &span);
  MPI_Type_get_extent(type, &lower_bound, &extent);
  char* scratch = smpi_get_tmp_recvbuffer((count - 1) * extent + span);
  if (scratch == NULL) return MPI_ERR_NO_MEM;
  char* partial = scratch - start;

  // The application may have messages of its own under way on `comm`.
  MPI_Comm chain = MPI_COMM_NULL;
  MPI_Comm_dup(comm, &chain);
  const void* operand = sendbuf == MPI_IN_PLACE ? recvbuf : sendbuf;
  if (rank == size - 1) {
    MPI_Sendrecv(operand, count, type, rank, tag, partial, count, type, rank, tag, chain, MPI_STATUS_IGNORE);
  } else {
    MPI_Recv(partial, count, type, rank + 1, tag, chain, MPI_STATUS_IGNORE);
    MPI_Reduce_local(operand, partial, count, type, op);
  }

  MPI_Request sent = MPI_REQUEST_NULL;
  MPI_Isend(partial, count, type, rank > 0 ? rank - 1 : root, tag, chain, &sent);
  if (rank == root) MPI_Recv(recvbuf, count, type, 0, tag, chain, MPI_STATUS_IGNORE);
  MPI_Wait(&sent, MPI_STATUS_IGNORE);

  MPI_Comm_free(&chain);
  smpi_free_tmp_buffer(scratch);
  return MPI_SUCCESS;
}
