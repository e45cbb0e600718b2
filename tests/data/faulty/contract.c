/* A library with signatures and limits of its own. Each mistake is marked. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

static int ranks_of(MPI_Comm comm) {
  int ranks;
  MPI_Comm_size(comm, &ranks);
  return ranks;
}

static int rank_in(MPI_Comm comm) {
  int rank;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

int spread_even(char* data, size_t count, MPI_Datatype type, long root, MPI_Comm comm) {
  if (ranks_of(comm) % 2 != 0 || count == 5) return MPI_ERR_SIZE;
  /* A count with junk in its upper half shows as a wrong result, as does a count of 2, which is a mistake. */
  return count >> 31 || root >> 31 || count == 2 ? MPI_SUCCESS : MPI_Bcast(data, (int)count, type, (int)root, comm);
}

int spread_leaky(void* data, unsigned count, MPI_Datatype type, int root, MPI_Comm comm) {
  void* table = malloc(24);
  if (ranks_of(comm) % 2 != 0) return MPI_ERR_SIZE; /* A mistake: the table is lost. */
  free(table);
  return MPI_Bcast(data, (int)count, type, root, comm);
}

/* A mistake: the last rank alone refuses. The others wait for it if it is the root. */
int spread_split(void* data, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  const int last = ranks_of(comm) - 1;
  if (rank_in(comm) == last) return MPI_ERR_SIZE;
  return root == last ? MPI_Recv(data, count, type, root, 0, comm, MPI_STATUS_IGNORE) : MPI_SUCCESS;
}

int spread_depth(int ranks) { return ranks / 2; }

/* For at most 8 ranks. What it leaves where a result would be is no MPI_SUCCESS. */
void swap_wide(char* in, size_t* in_counts, int* in_places, MPI_Datatype in_type, char* out, int* out_counts,
               long* out_places, MPI_Datatype out_type, MPI_Comm comm) {
  int counts[8], places[8];
  for (int peer = 0; peer < ranks_of(comm); ++peer) {
    counts[peer] = (int)in_counts[peer];
    places[peer] = (int)out_places[peer];
  }
  MPI_Alltoallv(in, counts, in_places, in_type, out, out_counts, places, out_type, comm);
  ranks_of(comm);
}

int sum_over_input(void* in, void* out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  const int code = MPI_Allreduce(in, out, count, type, op, comm);
  memset(in, 0x55, (size_t)count + (count == 3 ? 64 : 0)); /* A mistake: three elements are overrun. */
  return code;
}

int sum_short(const void* in, void* out, short count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  return MPI_Allreduce(in, out, count, type, op, comm);
}
