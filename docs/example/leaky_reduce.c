// A reduce by way of an allreduce, with a fault: in place, the root returns without freeing its scratch.
#include <collcheck/tmp_buffer.h>
#include <mpi.h>

int leaky_reduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm) {
  if (count == 0) return MPI_SUCCESS;
  int rank = 0;
  MPI_Comm_rank(comm, &rank);

  MPI_Aint start = 0;
  MPI_Aint span = 0;
  MPI_Aint lower_bound = 0;
  MPI_Aint extent = 0;
  MPI_Type_get_true_extent(type, &start, &span);
  MPI_Type_get_extent(type, &lower_bound, &extent);
  char* scratch = smpi_get_tmp_recvbuffer((count - 1) * extent + span);
  if (scratch == NULL) return MPI_ERR_NO_MEM;
  char* total = scratch - start;

  const int status = MPI_Allreduce(sendbuf == MPI_IN_PLACE ? recvbuf : sendbuf, total, count, type, op, comm);
  if (rank == root) {
    MPI_Sendrecv(total, count, type, 0, 0, recvbuf, count, type, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    if (sendbuf == MPI_IN_PLACE) return status;
  }
  smpi_free_tmp_buffer(scratch);
  return status;
}
