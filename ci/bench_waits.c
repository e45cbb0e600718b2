/* Code that keeps a user waiting, for the row `waits` of ci/bench. Only the first function is correct. */
#include <mpi.h>
#include <stdlib.h>

/* Each rank hands the data on to the next. */
int chain(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  if (rank != root) MPI_Recv(buffer, count, type, (rank + size - 1) % size, 0, comm, MPI_STATUS_IGNORE);
  if ((rank + 1) % size != root) MPI_Send(buffer, count, type, (rank + 1) % size, 0, comm);
  return MPI_SUCCESS;
}

/* A rank that has left may send its next message while a slower one still probes for this call's. */
int probing(const void* sendbuf, const int* sendcounts, const int* sdispls, MPI_Datatype sendtype, void* recvbuf,
            const int* recvcounts, const int* rdispls, MPI_Datatype recvtype, MPI_Comm comm) {
  int size = 0;
  MPI_Aint lower = 0;
  MPI_Aint send_extent = 0;
  MPI_Aint receive_extent = 0;
  MPI_Comm_size(comm, &size);
  MPI_Type_get_extent(sendtype, &lower, &send_extent);
  MPI_Type_get_extent(recvtype, &lower, &receive_extent);
  MPI_Request* requests = malloc((size + 1) * sizeof(MPI_Request));
  if (requests == NULL) return MPI_ERR_NO_MEM;
  for (int peer = 0; peer < size; ++peer) {
    MPI_Issend((const char*)sendbuf + sdispls[peer] * send_extent, sendcounts[peer], sendtype,
               sendcounts[peer] > 0 ? peer : MPI_PROC_NULL, 1, comm, &requests[peer]);
  }
  for (int steps_done = 0; steps_done < 2;) {
    int flag = 0;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, 1, comm, &flag, &status);
    if (flag) {
      const int peer = status.MPI_SOURCE;
      MPI_Recv((char*)recvbuf + rdispls[peer] * receive_extent, recvcounts[peer], recvtype, peer, 1, comm, &status);
    }
    MPI_Testall(size + steps_done, requests, &flag, MPI_STATUSES_IGNORE);
    if (flag && steps_done++ == 0) MPI_Ibarrier(comm, &requests[size]);
  }
  free(requests);
  return MPI_SUCCESS;
}

/* It is not local, since it returns only when the others have called it too. */
int polling(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm, MPI_Request* request) {
  int code = MPI_Ibcast(buffer, count, type, root, comm, request);
  for (int is_over = 0; code == MPI_SUCCESS && !is_over;) code = MPI_Test(request, &is_over, MPI_STATUS_IGNORE);
  return code;
}

/* An odd number never gets to 0. */
int endless(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  for (volatile unsigned left = size; left != 0;) left -= 2;
  return MPI_Bcast(buffer, count, type, root, comm);
}
