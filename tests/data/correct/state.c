/* Correct collectives that keep state: in attributes, in statics, and until the process ends. */
#include <assert.h>
#include <collcheck/tmp_buffer.h>
#include <mpi.h>
#include <stdlib.h>

typedef struct {
  MPI_Comm node, leaders;
  int references;
} Hierarchy;

static int share(MPI_Comm comm, int key, void* extra, void* in, void* out, int* flag) {
  ((Hierarchy*)in)->references++;
  *(void**)out = in;
  *flag = 1;
  return MPI_SUCCESS;
}

static int release(MPI_Comm comm, int key, void* value, void* extra) {
  Hierarchy* hierarchy = value;
  if (--hierarchy->references > 0) return MPI_SUCCESS;
  MPI_Comm_free(&hierarchy->node);
  if (hierarchy->leaders != MPI_COMM_NULL) MPI_Comm_free(&hierarchy->leaders);
  free(hierarchy);
  return MPI_SUCCESS;
}

static Hierarchy* hierarchy_of(MPI_Comm comm) {
  static int key = MPI_KEYVAL_INVALID;
  if (key == MPI_KEYVAL_INVALID) MPI_Comm_create_keyval(share, release, &key, NULL);
  Hierarchy* hierarchy;
  int found, rank, place;
  MPI_Comm_get_attr(comm, key, &hierarchy, &found);
  if (found) return hierarchy;
  hierarchy = calloc(1, sizeof *hierarchy);
  hierarchy->references = 1;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &hierarchy->node);
  MPI_Comm_rank(hierarchy->node, &place);
  MPI_Comm_split(comm, place == 0 ? 0 : MPI_UNDEFINED, rank, &hierarchy->leaders);
  MPI_Comm_delete_attr(comm, key);
  MPI_Comm_set_attr(comm, key, hierarchy);
  return hierarchy;
}

int cached_hierarchy(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  int commutes;
  MPI_Op_commutative(op, &commutes);
  if (!commutes) return MPI_Allreduce(in, out, count, type, op, comm);
  hierarchy_of(comm);
  MPI_Comm copy;
  MPI_Comm_dup(comm, &copy);
  const Hierarchy* hierarchy = hierarchy_of(copy);
  const int leads = hierarchy->leaders != MPI_COMM_NULL;
  MPI_Reduce(in == MPI_IN_PLACE && !leads ? out : in, leads ? out : NULL, count, type, op, 0, hierarchy->node);
  if (leads) MPI_Allreduce(MPI_IN_PLACE, out, count, type, op, hierarchy->leaders);
  MPI_Bcast(out, count, type, 0, hierarchy->node);
  return MPI_Comm_free(&copy);
}

/* Scratch is exactly as large as the data's true span, so a pair type's last padding is missing. */
int true_extent_scratch(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  int rank, size;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  if (count == 0) return MPI_SUCCESS;
  MPI_Aint lb, extent, true_lb, true_extent;
  MPI_Type_get_extent(type, &lb, &extent);
  MPI_Type_get_true_extent(type, &true_lb, &true_extent);
  char* scratch = (char*)smpi_get_tmp_recvbuffer(true_extent + (count - 1) * extent);
  if (in != MPI_IN_PLACE) MPI_Sendrecv(in, count, type, 0, 0, out, count, type, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  if (rank > 0) {
    MPI_Recv(scratch - true_lb, count, type, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
    MPI_Reduce_local(scratch - true_lb, out, count, type, op);
  }
  if (rank + 1 < size) MPI_Send(out, count, type, rank + 1, 0, comm);
  smpi_free_tmp_buffer(scratch);
  return MPI_SUCCESS;
}

static int free_value(MPI_Comm comm, int key, void* value, void* extra) {
  free(value);
  return MPI_Comm_free_keyval(&key);
}

static void keep_until_finalize(MPI_Comm comm) {
  int key;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_value, &key, NULL);
  MPI_Comm_set_attr(comm, key, malloc(8));
}

static char* until_exit;
static char* until_unloaded;
static void free_at_exit(void) { free(until_exit); }
__attribute__((constructor)) static void load(void) { until_unloaded = aligned_alloc(64, 64); }
__attribute__((destructor)) static void unload(void) { free(until_unloaded); }

int released_at_the_end(MPI_Comm comm) {
  static int owner = -1;
  int world_rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
  if (owner < 0) {
    owner = world_rank;
    keep_until_finalize(MPI_COMM_SELF);
    keep_until_finalize(MPI_COMM_WORLD);
    atexit(free_at_exit);
  }
  until_exit = realloc(until_exit, 16);
  MPI_Barrier(comm);
  assert(owner == world_rank && until_unloaded != NULL);
  return MPI_SUCCESS;
}

/* Clean only with --cleanup drop_table. */
static int* table;
void drop_table(void) { free(table); }

int keeps_a_table(MPI_Comm comm) {
  if (table == NULL) table = calloc(4, sizeof *table);
  return MPI_Barrier(comm);
}

int nonblocking(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                MPI_Request* request) {
  return MPI_Iallreduce(in, out, count, type, op, comm, request);
}

/* Correct only for a power of two of ranks. */
int butterfly(MPI_Comm comm) {
  int rank, size;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  for (int bit = 1; bit < size; bit *= 2)
    MPI_Sendrecv(NULL, 0, MPI_INT, rank ^ bit, 0, NULL, 0, MPI_INT, rank ^ bit, 0, comm, MPI_STATUS_IGNORE);
  return MPI_SUCCESS;
}
