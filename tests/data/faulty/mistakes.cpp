// One mistake a function. The comment at the end of a line names the function, and is where its finding must point.
#include <mpi.h>

#include <vector>

int deletes_an_array_as_one(MPI_Comm comm) {
  int* table = new int[4];
  delete table; /* deletes_an_array_as_one */
  return MPI_Barrier(comm);
}

int leaks_an_object(MPI_Comm comm) {
  new int(4); /* leaks_an_object */
  return MPI_Barrier(comm);
}

int indexes_past_a_vector(MPI_Comm comm) {
  std::vector<int> table(3);
  table[3] = 1; /* indexes_past_a_vector */
  return MPI_Barrier(comm);
}

int throws(MPI_Comm comm) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  std::vector<int>(4).at(size) = 1; /* throws */
  return MPI_Barrier(comm);
}
