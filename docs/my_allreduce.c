/* An allreduce along a chain: each rank folds in what its left neighbour sends, and the last one broadcasts.
 * It has one mistake, which your-collective.md finds and fixes. */
#include <mpi.h>
#include <stdlib.h>

int my_allreduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  int rank, size;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  if (count == 0) return MPI_SUCCESS;
  if (sendbuf != MPI_IN_PLACE) {
    MPI_Sendrecv(sendbuf, count, type, rank, 0, recvbuf, count, type, rank, 0, comm, MPI_STATUS_IGNORE);
  }
  if (rank > 0) {
    MPI_Aint lb, extent, true_lb, true_extent;
    MPI_Type_get_extent(type, &lb, &extent);
    MPI_Type_get_true_extent(type, &true_lb, &true_extent);
    char* scratch = malloc(true_extent + (count - 1) * extent);
    if (scratch == NULL) return MPI_ERR_NO_MEM;
    char* left = scratch - true_lb;
    MPI_Recv(left, count, type, rank - 1, 0, comm, MPI_STATUS_IGNORE);
    MPI_Reduce_local(left, recvbuf, count, type, op);
    free(left);
  }
  if (rank + 1 < size) MPI_Send(recvbuf, count, type, rank + 1, 0, comm);
  return MPI_Bcast(recvbuf, count, type, size - 1, comm);
}
