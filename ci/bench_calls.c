/* An MPI library's own cost, for ci/bench: unchecked sums of ints. Arguments: CALLS COUNT */
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int calls = atoi(argv[1]);
  const int count = atoi(argv[2]);
  int* terms = calloc(2 * (size_t)count, sizeof(int));
  for (int call = 0; call < calls; ++call) MPI_Allreduce(terms, terms + count, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  free(terms);
  return MPI_Finalize();
}
