/* A broadcast whose count chooses what else it does. Counts below 10 are no mistakes. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void* pool[1500];
static void fill_a_pool(int size) {
  static int used;
  if (used < size) pool[used++] = malloc(100);
}

/* The files that this rank shares with others, for the test to look for afterwards. */
static void list_shared_files(void) {
  char line[1000];
  FILE *maps = fopen("/proc/self/maps", "r"), *list = fopen(getenv("SHARED_FILES"), "a");
  while (fgets(line, sizeof line, maps)) {
    if (strstr(line, " rw-s ") && strchr(line, '/')) fputs(strchr(line, '/'), list);
  }
  fclose(maps), fclose(list);
}

int chosen(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  int rank, *values = buffer, *scratch = malloc(8), code = MPI_Bcast(buffer, count, type, root, comm);
  MPI_Comm_rank(comm, &rank);
  if (count == 2 || count == 3) fill_a_pool(count == 2 ? 20 : 1500);
  if (count == 10) scratch = NULL;
  if (count == 11 && rank == 1) values[3]++;
  if (count == 12 && rank == 0) values[0]++;
  if (count == 13) values[count] = 0;
  if (count == 14) scratch[2] = 0;
  if (count == 15) free(scratch);
  if (count == 16) scratch[0] = values[count];
  if (count == 17 && rank == 1) values[0] += scratch[0];
  if (count == 18 || count == 22) list_shared_files();
  if (count == 18 && rank == 1) *(volatile int*)NULL = 0;
  if (count == 19) MPI_Send(scratch, 1, MPI_INT, 1 - rank, 0, comm);
  if (count == 19) MPI_Recv(scratch, 1, MPI_INT, 1 - rank, 0, comm, MPI_STATUS_IGNORE);
  if (count == 20) MPI_Send(scratch, 1, MPI_INT, 99, 0, comm);
  if (count == 21 && rank == 1) pause();
  if (count == 22) MPI_Recv(scratch, 1, MPI_INT, 1 - rank, 0, comm, MPI_STATUS_IGNORE);
  if (count == 23 && rank == 1) memset((char*)__builtin_frame_address(0) + sizeof(void*), 'x', sizeof(void*));
  free(scratch);
  return code;
}

/* The last rank, which is late, waits for the others, and they for nobody. */
int lets_out_early(MPI_Comm comm) {
  int size, nothing;
  MPI_Comm_size(comm, &size);
  usleep(20000); /* as on a busy machine */
  return MPI_Reduce(&size, &nothing, 1, MPI_INT, MPI_SUM, size - 1, comm);
}

/* Wrong unless the root's node has as many ranks as the count says. */
int counts_neighbours(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  int rank, size;
  MPI_Comm node;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_size(node, &size);
  MPI_Comm_free(&node);
  MPI_Bcast(&size, 1, MPI_INT, root, comm);
  return size == count ? MPI_Bcast(buffer, count, type, root, comm) : MPI_SUCCESS;
}

/* Keeps an entry for each address that it has met, as a network's registration cache does. */
static void register_address(const void* address) {
  struct Entry {
    const void* address;
    struct Entry* next;
  };
  static struct Entry* entries;
  struct Entry* entry = entries;
  while (entry && entry->address != address) entry = entry->next;
  if (entry) return;
  entry = malloc(sizeof *entry);
  *entry = (struct Entry){address, entries};
  entries = entry;
}

int registers_buffers(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  void* scratch = malloc(3000);
  register_address(buffer), register_address(scratch);
  free(scratch);
  return MPI_Bcast(buffer, count, type, root, comm);
}
