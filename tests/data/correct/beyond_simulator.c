// Legal barriers that the simulator can run only in part, or used to blame.
#include <mpi.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

static void* churn(void* unused) {
  for (int round = 0; round < 200; round++) {
    int* volatile block = malloc(sizeof(int));
    if (block != NULL) *block = round;
    free(block);
  }
  return unused;
}

int joins_its_threads(MPI_Comm comm) {
  pthread_t threads[3];
  for (int index = 0; index < 3; index++) pthread_create(&threads[index], NULL, churn, NULL);
  for (int index = 0; index < 3; index++) pthread_join(threads[index], NULL);
  return MPI_Barrier(comm);
}

static void* await_post(void* semaphore) {
  sem_wait(semaphore);
  return churn(NULL);
}

int keeps_a_thread(MPI_Comm comm) {
  sem_t over;
  pthread_t thread = 0;
  sem_init(&over, 0, 0);
  pthread_create(&thread, NULL, await_post, &over);
  const int code = MPI_Barrier(comm);
  sem_post(&over);
  pthread_join(thread, NULL);
  return code;
}

int shares_a_lock(MPI_Comm comm) {
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Aint room = 0;
  pthread_barrier_t* shared = NULL;
  int rank = 0;
  int size = 0;
  int unit = 0;
  MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &rank);
  MPI_Comm_size(node, &size);
  MPI_Win_allocate_shared(rank == 0 ? sizeof *shared : 0, 1, MPI_INFO_NULL, node, &shared, &window);
  MPI_Win_shared_query(window, 0, &room, &unit, &shared);
  pthread_barrierattr_t attributes;
  pthread_barrierattr_init(&attributes);
  pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  if (rank == 0) pthread_barrier_init(shared, &attributes, (unsigned)size);
  MPI_Barrier(node);
  pthread_barrier_wait(shared);
  const int code = MPI_Barrier(comm);
  MPI_Win_free(&window);
  MPI_Comm_free(&node);
  return code;
}

int graph_past_two_ranks(MPI_Comm comm) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  if (size <= 2) return MPI_Barrier(comm);
  MPI_Comm graph = MPI_COMM_NULL;
  MPI_Dist_graph_create(comm, 0, &size, &size, &size, &size, MPI_INFO_NULL, 0, &graph);
  MPI_Barrier(graph);
  return MPI_Comm_free(&graph);
}

// NOLINTBEGIN(readability-non-const-parameter): MPI's signature
static void keep_sum(void* in, void* in_out, int* count, MPI_Datatype* type) {
  MPI_Reduce_local(in, in_out, *count, *type, MPI_SUM);
}

static void keep_total(void* in, void* in_out, int* count, MPI_Datatype* type) { keep_sum(in, in_out, count, type); }
// NOLINTEND(readability-non-const-parameter)

int has_an_op_for_each_rank(MPI_Comm comm) {
  int rank = 0;
  MPI_Op op = MPI_OP_NULL;
  MPI_Comm_rank(comm, &rank);
  MPI_Op_create(rank == 0 ? keep_sum : keep_total, 1, &op);
  MPI_Allreduce(MPI_IN_PLACE, &rank, 1, MPI_INT, op, comm);
  return MPI_Op_free(&op);
}

int uses_cxx_types(MPI_Comm comm) {
  double parts[2] = {1, 2};
  _Bool truth = 1;
  MPI_Allreduce(MPI_IN_PLACE, parts, 1, MPI_CXX_DOUBLE_COMPLEX, MPI_SUM, comm);
  return MPI_Allreduce(MPI_IN_PLACE, &truth, 1, MPI_CXX_BOOL, MPI_LOR, comm);
}

int cancels_a_probed_send(MPI_Comm comm) {
  int rank = 0;
  int is_cancelled = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Status status;
  MPI_Comm_rank(comm, &rank);
  MPI_Issend(&rank, 1, MPI_INT, rank, 3, comm, &request);
  MPI_Probe(rank, 3, comm, &status);
  MPI_Cancel(&request);
  MPI_Wait(&request, &status);
  MPI_Test_cancelled(&status, &is_cancelled);
  // The next message with that tag must not wait for the cancelled one.
  MPI_Sendrecv_replace(&rank, 1, MPI_INT, rank, 3, rank, 3, comm, &status);
  return is_cancelled ? MPI_Barrier(comm) : MPI_ERR_OTHER;
}
