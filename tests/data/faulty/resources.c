/* Barriers that leave something behind, and some that only seem to. A comment with a function's name marks the line of
 * its finding. */
#include <fcntl.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void* kept[1 << 16];
static int kept_count;

__attribute__((destructor)) static void free_what_is_kept(void) {
  for (int i = 0; i < kept_count; i++) free(kept[i]);
}

int keeps_a_log(MPI_Comm comm) {
  kept[kept_count++] = malloc(32); /* keeps_a_log */
  return MPI_Barrier(comm);
}

int keeps_a_short_log(MPI_Comm comm) {
  if (kept_count < 20) kept[kept_count++] = malloc(32);
  return MPI_Barrier(comm);
}

int keeps_a_table(MPI_Comm comm) {
  static void* table;
  if (!table) table = malloc(32); /* keeps_a_table */
  return MPI_Barrier(comm);
}

int loses_its_first_table(MPI_Comm comm) {
  static void* table;
  for (int size = 1; !table || size == 2; size++) table = malloc(size); /* loses_its_first_table */
  return MPI_Barrier(comm);
}

int keeps_a_chain(MPI_Comm comm) {
  static void** newest;
  void** link = malloc(sizeof *link); /* keeps_a_chain */
  *link = newest;
  newest = link;
  return MPI_Barrier(comm);
}

int unmaps_one_page_of_two(MPI_Comm comm) {
  munmap(mmap(NULL, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096); /* unmaps_one_page_of_two */
  return MPI_Barrier(comm);
}

int closes_one_end(MPI_Comm comm) {
  int ends[2];
  if (pipe(ends) == 0) close(ends[0]); /* closes_one_end */
  return MPI_Barrier(comm);
}

int gives_everything_back(MPI_Comm comm) {
  void* block;
  MPI_Alloc_mem(8, MPI_INFO_NULL, &block);
  memmove((char*)block + 1, block, 4);
  MPI_Free_mem(block);
  munmap(mmap(NULL, 5000, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 5000);
  close(open("/dev/null", O_RDONLY));
  return MPI_Barrier(comm);
}

int frees_what_mpi_gave(MPI_Comm comm) {
  void* block;
  MPI_Alloc_mem(8, MPI_INFO_NULL, &block);
  free(block); /* frees_what_mpi_gave */
  return MPI_Barrier(comm);
}

int frees_twice(MPI_Comm comm) {
  void* block = malloc(8);
  free(block);
  free(block); /* frees_twice */
  return MPI_Barrier(comm);
}

int shifts_by_memcpy(MPI_Comm comm) {
  char text[8] = "abc";
  memcpy(text + 1, text, 4); /* shifts_by_memcpy */
  return MPI_Barrier(comm);
}

int sends_to_deaf_ears(MPI_Comm comm) {
  int rank;
  MPI_Comm_rank(comm, &rank);
  if (rank == 1) MPI_Send(NULL, 0, MPI_INT, 0, 3, comm); /* sends_to_deaf_ears */
  return MPI_Barrier(comm);
}

/* It knows no other communicator, and so is right only where the world is the case's. */
int waits_for_the_world(MPI_Comm comm) {
  int ranks, all;
  MPI_Comm_size(comm, &ranks);
  MPI_Comm_size(MPI_COMM_WORLD, &all);
  return ranks == all ? MPI_Barrier(MPI_COMM_WORLD) : MPI_ERR_COMM;
}
