/* One erroneous use of MPI a function, for four ranks on two nodes. The comment at the end of a line is where its
 * finding must point, and gives the kind and some words of the message. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#define IGNORE MPI_STATUS_IGNORE
#define WRONG(name)                                                           \
  static void name##_body(MPI_Comm comm, int rank, int peer, int* a, int* b); \
  int name(MPI_Comm comm) {                                                   \
    int rank, a[16] = {0}, b[16] = {0};                                       \
    MPI_Comm_rank(comm, &rank);                                               \
    name##_body(comm, rank, rank ^ 1, a, b);                                  \
    return MPI_Barrier(comm);                                                 \
  }                                                                           \
  static void name##_body(MPI_Comm comm, int rank, int peer, int* a, int* b)

static const int ones[] = {1, 1, 1, 1}, steps[] = {0, 1, 2, 3};

static MPI_Datatype pair_of(MPI_Datatype member, int stride) {
  MPI_Datatype type;
  MPI_Type_vector(2, 1, stride, member, &type);
  MPI_Type_commit(&type);
  return type;
}

static MPI_Win window_on(int* memory, MPI_Comm comm) {
  MPI_Win window;
  MPI_Win_create(memory, 4 * sizeof(int), sizeof(int), MPI_INFO_NULL, comm, &window);
  return window;
}

static MPI_Win fenced_window_on(int* memory, MPI_Comm comm) {
  MPI_Win window = window_on(memory, comm);
  MPI_Win_fence(0, window);
  return window;
}

static void close_window(MPI_Win window) {
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
}

static void keep_left(void* in, void* in_out, int* count, MPI_Datatype* type) {
  memcpy(in_out, in, *count * sizeof(int));
}
static void ignore_error(MPI_Comm* comm, int* code, ...) {}

// clang-format off

/* Single arguments */

WRONG(negative_count) { MPI_Send(a, -1, MPI_INT, peer, 0, comm); } /* misuse: negative count */
WRONG(negative_tag) { PMPI_Ssend(a, 1, MPI_INT, peer, -2, comm); } /* misuse: tag -2 */
WRONG(sends_any_tag) { MPI_Send(a, 1, MPI_INT, peer, MPI_ANY_TAG, comm); } /* misuse: MPI_ANY_TAG */
WRONG(tag_past_the_bound) {
  int *bound, found;
  MPI_Request request;
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &bound, &found);
  MPI_Recv_init(a, 1, MPI_INT, peer, *bound + 1, comm, &request); /* misuse: MPI_TAG_UB */
}
WRONG(probes_a_rank_too_far) { MPI_Probe(4, 0, comm, IGNORE); } /* misuse: rank 4 */
WRONG(root_too_far) { MPI_Bcast(a, 1, MPI_INT, 4, comm); } /* misuse: root 4 */
WRONG(null_communicator) { MPI_Comm_size(MPI_COMM_NULL, a); } /* misuse: MPI_COMM_NULL */
WRONG(null_type) { MPI_Allgather(a, 1, MPI_INT, b, 1, MPI_DATATYPE_NULL, comm); } /* misuse: MPI_DATATYPE_NULL */
WRONG(null_op) { MPI_Scan(a, b, 1, MPI_INT, MPI_OP_NULL, comm); } /* misuse: MPI_OP_NULL */
WRONG(null_request) { MPI_Ibarrier(comm, NULL); } /* misuse: null pointer */
WRONG(null_counts) { MPI_Allgatherv(a, 1, MPI_INT, b, NULL, steps, MPI_INT, comm); } /* misuse: null pointer */
WRONG(counts_an_ignored_status) { MPI_Get_count(IGNORE, MPI_INT, a); } /* misuse: MPI_STATUS_IGNORE */
WRONG(sends_in_place) { MPI_Send(MPI_IN_PLACE, 1, MPI_INT, peer, 0, comm); } /* misuse: MPI_IN_PLACE */
WRONG(broadcasts_in_place) { MPI_Bcast(MPI_IN_PLACE, 1, MPI_INT, 0, comm); } /* misuse: MPI_IN_PLACE */
WRONG(gathers_in_place_everywhere) { MPI_Gather(MPI_IN_PLACE, 1, MPI_INT, b, 1, MPI_INT, 0, comm); } /* misuse: MPI_IN_PLACE */
WRONG(sums_bytes) { MPI_Allreduce(a, b, 1, MPI_BYTE, MPI_SUM, comm); } /* misuse: not defined on MPI_BYTE */
WRONG(ands_floats) { MPI_Reduce_local(a, b, 1, MPI_FLOAT, MPI_LAND); } /* misuse: not defined on MPI_FLOAT */
WRONG(sums_a_derived_type) { MPI_Exscan(a, b, 1, pair_of(MPI_INT, 1), MPI_SUM, comm); } /* misuse: derived */
WRONG(reduces_by_replacing) { MPI_Reduce(a, b, 1, MPI_INT, MPI_REPLACE, 0, comm); } /* misuse: one-sided */
WRONG(negative_colour) { MPI_Comm_split(comm, -1, 0, &comm); } /* misuse: colour */
WRONG(includes_a_rank_twice) {
  MPI_Group group;
  MPI_Comm_group(comm, &group);
  MPI_Group_incl(group, 2, ones, &group); /* misuse: listed twice */
}
WRONG(shifts_without_a_grid) { MPI_Cart_shift(comm, 0, 1, a, b); } /* misuse: no grid */
WRONG(packs_too_much) { MPI_Pack(a, 2, MPI_INT, b, 7, &a[4], comm); } /* misuse: a buffer of 7 */
WRONG(finalizes) { MPI_Finalize(); } /* misuse: MPI_Finalize */

/* The life of handles */

WRONG(uncommitted_in_a_list) {
  MPI_Datatype types[] = {MPI_INT, MPI_INT, MPI_INT, MPI_INT};
  const int bytes[] = {0, 4, 8, 12};
  MPI_Request request;
  MPI_Type_contiguous(1, MPI_INT, &types[3]);
  MPI_Ialltoallw(a, ones, bytes, types, b, ones, bytes, types, comm, &request); /* misuse: not been committed */
}
WRONG(resizing_undoes_the_commit) {
  MPI_Datatype type;
  MPI_Type_create_resized(pair_of(MPI_INT, 2), 0, 4, &type);
  MPI_Send(a, 1, type, peer, 0, comm); /* misuse: not been committed */
}
WRONG(stale_type) {
  MPI_Datatype type = pair_of(MPI_INT, 2), stale = type;
  MPI_Type_free(&type);
  type = pair_of(MPI_INT, 2);
  MPI_Bcast(a, 1, stale, 0, comm); /* misuse: datatype that has been freed */
}
WRONG(stale_communicator) {
  MPI_Comm copy, stale;
  MPI_Comm_dup(comm, &copy);
  stale = copy;
  MPI_Comm_free(&copy);
  MPI_Barrier(stale); /* misuse: communicator that has been freed */
}
WRONG(stale_op) {
  MPI_Op op, stale;
  MPI_Op_create(keep_left, 0, &op);
  stale = op;
  MPI_Op_free(&op);
  MPI_Allreduce(a, b, 1, MPI_INT, stale, comm); /* misuse: op that has been freed */
}
WRONG(stale_info) {
  MPI_Info info, stale;
  MPI_Info_create(&info);
  stale = info;
  MPI_Info_free(&info);
  MPI_Comm_set_info(comm, stale); /* misuse: info that has been freed */
}
WRONG(key_of_another_kind) {
  MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, a, NULL);
  MPI_Comm_set_attr(comm, *a, b); /* misuse: key value for datatypes */
}
WRONG(frees_a_predefined_type) { MPI_Type_free((MPI_Datatype[]){MPI_INT}); } /* misuse: predefined datatype */
WRONG(frees_a_predefined_op) { MPI_Op_free((MPI_Op[]){MPI_SUM}); } /* misuse: predefined op */
WRONG(frees_the_world) { MPI_Comm_free((MPI_Comm[]){MPI_COMM_WORLD}); } /* misuse: predefined communicator */
WRONG(frees_a_null_communicator) { MPI_Comm_free((MPI_Comm[]){MPI_COMM_NULL}); } /* misuse: null handle */
WRONG(keeps_hints) { MPI_Comm_get_info(comm, (MPI_Info[1]){0}); } /* handle-leak: info */
WRONG(keeps_a_group) { MPI_Comm_group(comm, (MPI_Group[1]){0}); } /* handle-leak: group */
WRONG(keeps_a_window_key) { MPI_Win_create_keyval(MPI_WIN_DUP_FN, MPI_WIN_NULL_DELETE_FN, a, NULL); } /* handle-leak: key value */
WRONG(keeps_a_handler) { MPI_Comm_create_errhandler(ignore_error, (MPI_Errhandler[1]){0}); } /* handle-leak: error handler */
WRONG(keeps_the_old_handler) { MPI_Comm_get_errhandler(comm, (MPI_Errhandler[1]){0}); } /* handle-leak: error handler */
WRONG(keeps_a_window) { MPI_Win_create_dynamic(MPI_INFO_NULL, comm, (MPI_Win[1]){0}); } /* handle-leak: window */
WRONG(keeps_a_member) {
  MPI_Datatype inner = pair_of(MPI_INT, 2), outer = pair_of(inner, 2);
  MPI_Type_free(&inner);
  MPI_Type_get_contents(outer, 3, 0, 1, a, NULL, &inner); /* handle-leak: datatype */
  MPI_Type_free(&outer);
}
WRONG(keeps_a_probed_message) {
  MPI_Send(a, 1, MPI_INT, peer, 0, comm);
  MPI_Mprobe(peer, 0, comm, (MPI_Message[1]){0}, IGNORE); /* handle-leak: message */
}
WRONG(keeps_a_request_to_nobody) { MPI_Send_init(a, 1, MPI_INT, MPI_PROC_NULL, 0, comm, (MPI_Request[1]){0}); } /* handle-leak: request */
WRONG(uses_a_duplicate_too_early) {
  MPI_Comm_idup(comm, &comm, (MPI_Request[1]){0});
  MPI_Barrier(comm); /* misuse: MPI_Comm_idup is pending */
}

/* Requests and the modes of sending */

WRONG(waits_twice) {
  MPI_Request requests[2];
  MPI_Ibarrier(comm, &requests[0]);
  requests[1] = requests[0];
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE); /* misuse: has been completed */
}
WRONG(waits_for_what_it_never_posted) { MPI_Wait((MPI_Request[]){(MPI_Request)a}, IGNORE); } /* misuse: never made */
WRONG(frees_a_collective_request) {
  MPI_Request request;
  MPI_Ibarrier(comm, &request);
  MPI_Request_free(&request); /* misuse: nonblocking collective */
}
WRONG(cancels_nothing) { MPI_Cancel((MPI_Request[]){MPI_REQUEST_NULL}); } /* misuse: MPI_REQUEST_NULL */
WRONG(is_not_ready) {
  if (rank == 0) MPI_Rsend(a, 1, MPI_INT, 1, 0, comm); /* misuse: before the receive */
  MPI_Barrier(comm);
  if (rank == 1) MPI_Recv(a, 1, MPI_INT, 0, 0, comm, IGNORE);
}
WRONG(attaches_nothing) { MPI_Bsend(a, 1, MPI_INT, peer, 0, comm); } /* misuse: no buffer attached */
WRONG(attaches_room_for_one) {
  MPI_Buffer_attach(b, sizeof(int) + MPI_BSEND_OVERHEAD);
  for (int i = 0; i < 2; i++) MPI_Bsend(a, 1, MPI_INT, peer, 0, comm); /* misuse: has room for 0 */
}
WRONG(writes_to_the_attached_buffer) {
  MPI_Buffer_attach(b, 8); /* misuse: pending MPI_Buffer_attach */
  b[1] = 0;
  MPI_Buffer_detach(&b, a);
}
static void talk(void* in, void* in_out, int* count, MPI_Datatype* type);
WRONG(communicates_in_an_op) {
  MPI_Op op;
  MPI_Op_create(talk, 0, &op);
  MPI_Reduce_local(a, b, 1, MPI_INT, op);
}
static void talk(void* in, void* in_out, int* count, MPI_Datatype* type) { MPI_Barrier(MPI_COMM_SELF); } /* misuse: inside the function of an op */

/* Buffers that overlap */

WRONG(exchanges_in_one_buffer) { MPI_Sendrecv(a, 2, MPI_INT, peer, 0, a + 1, 2, MPI_INT, peer, 0, comm, IGNORE); } /* misuse: overlap */
WRONG(reduces_onto_itself) { MPI_Reduce_local(a, a + 1, 2, MPI_INT, MPI_SUM); } /* misuse: overlap */
WRONG(scatters_onto_its_input) { MPI_Reduce_scatter(a, a + 3, ones, MPI_INT, MPI_SUM, comm); } /* misuse: overlap */
WRONG(root_keeps_its_block) { MPI_Scatterv(a, ones, steps, MPI_INT, a + 2, 1, MPI_INT, 2, comm); } /* misuse: overlap */
WRONG(gathers_into_one_place) { MPI_Gatherv(a, 1, MPI_INT, b, ones, ones, MPI_INT, 0, comm); } /* misuse: byte twice */
WRONG(receives_with_a_folded_type) {
  MPI_Datatype type = pair_of(MPI_INT, 0);
  MPI_Sendrecv(a, 2, MPI_INT, peer, 0, b, 1, type, peer, 0, comm, IGNORE); /* misuse: byte twice */
  MPI_Type_free(&type);
}

/* Buffers of pending calls */

WRONG(writes_under_a_send) {
  MPI_Request request;
  MPI_Isend(a, 2, MPI_INT, peer, 0, comm, &request); /* misuse: writes memory that a pending MPI_Isend reads */
  a[1] = a[1];
  MPI_Recv(b, 2, MPI_INT, peer, 0, comm, IGNORE);
  MPI_Wait(&request, IGNORE);
}
WRONG(lets_the_library_write_under_a_send) {
  MPI_Request request;
  MPI_Send_init(a, 2, MPI_INT, peer, 0, comm, &request);
  MPI_Start(&request); /* misuse: changes memory that a pending MPI_Start reads */
  MPI_Comm_size(comm, a);
  MPI_Recv(b, 2, MPI_INT, peer, 0, comm, IGNORE);
  MPI_Wait(&request, IGNORE);
  MPI_Request_free(&request);
}
WRONG(receives_under_a_send) {
  MPI_Request request;
  MPI_Isend(a, 2, MPI_INT, peer, 0, comm, &request); /* misuse: MPI_Recv to write memory */
  MPI_Recv(a, 2, MPI_INT, peer, 0, comm, IGNORE);
  MPI_Wait(&request, IGNORE);
}
WRONG(reads_under_a_receive) {
  MPI_Request request;
  MPI_Irecv(a, 2, MPI_INT, peer, 0, comm, &request); /* misuse: reads memory that a pending MPI_Irecv writes */
  MPI_Send(b, 2, MPI_INT, peer, 0, comm);
  memcpy(b, a, sizeof(int));
  MPI_Wait(&request, IGNORE);
}
WRONG(receives_twice_into_one_place) {
  MPI_Request requests[2];
  for (int i = 0; i < 2; i++) MPI_Irecv(a + i, 2, MPI_INT, peer, 0, comm, &requests[i]); /* misuse: pending MPI_Irecv */
  for (int i = 0; i < 2; i++) MPI_Send(b, 1, MPI_INT, peer, 0, comm);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}
WRONG(changes_pending_counts) {
  int counts[] = {1, 1, 1, 1}, *first = counts;
  MPI_Request request;
  MPI_Iallgatherv(a, 1, MPI_INT, b, counts, steps, MPI_INT, comm, &request); /* misuse: pending MPI_Iallgatherv reads */
  *first = 0;
  MPI_Wait(&request, IGNORE);
}

/* Ranks that disagree */

WRONG(receives_floats_for_ints) {
  MPI_Sendrecv(a, 1, MPI_INT, peer, 0, b, 1, MPI_FLOAT, peer, 0, comm, IGNORE); /* misuse: sends MPI_INT */
}
WRONG(replaces_ints_with_bytes) {
  MPI_Sendrecv_replace(a, rank % 2 ? 4 : 1, rank % 2 ? MPI_BYTE : MPI_INT, peer, 0, peer, 0, comm, IGNORE); /* misuse: MPI_BYTE */
}
WRONG(takes_a_probed_message_wrongly) {
  MPI_Message message;
  MPI_Send(a, 1, MPI_2INT, peer, 0, comm);
  MPI_Mprobe(peer, 0, comm, &message, IGNORE);
  MPI_Mrecv(b, 1, MPI_FLOAT_INT, &message, IGNORE); /* misuse: MPI_INT into MPI_FLOAT */
}
WRONG(truncates) { MPI_Sendrecv(a, 2, MPI_INT, peer, 0, b, 1, MPI_INT, peer, 0, comm, IGNORE); } /* misuse: sends 8 bytes */
WRONG(gathers_less_than_asked) { MPI_Gather(a, 1, MPI_INT, b, 2, MPI_INT, 0, comm); } /* misuse: sends 4 bytes */
WRONG(one_rank_reduces_nothing) { MPI_Allreduce(a, b, rank != 2, MPI_INT, MPI_SUM, comm); } /* misuse: count 0 */
WRONG(broadcasts_another_type) {
  MPI_Request request;
  MPI_Ibcast(a, 1, rank ? MPI_UNSIGNED : MPI_INT, 0, comm, &request); /* misuse: MPI_UNSIGNED */
  MPI_Wait(&request, IGNORE);
}
WRONG(roots_differ) { MPI_Bcast(a, 0, MPI_INT, rank / 2, comm); } /* misuse: with root */
WRONG(ops_differ) { MPI_Reduce(a, b, 1, MPI_INT, rank ? MPI_MAX : MPI_SUM, 0, comm); } /* misuse: MPI_MAX */
WRONG(one_op_is_predefined) {
  MPI_Op op;
  MPI_Op_create(keep_left, 0, &op);
  MPI_Allreduce(a, b, 1, MPI_INT, rank ? op : MPI_SUM, comm); /* misuse: a user's op */
}
WRONG(one_rank_is_in_place) { MPI_Allreduce(rank ? a : MPI_IN_PLACE, b, 1, MPI_INT, MPI_SUM, comm); } /* misuse: MPI_IN_PLACE */
WRONG(forms_differ) {
  MPI_Request request = MPI_REQUEST_NULL;
  rank ? MPI_Barrier(comm) : MPI_Ibarrier(comm, &request); /* misuse: MPI_Ibarrier */
  MPI_Wait(&request, IGNORE);
}
WRONG(constructors_differ) { rank ? MPI_Comm_dup(comm, &comm) : MPI_Comm_split(comm, 0, 0, &comm); } /* misuse: MPI_Comm_split */
WRONG(grids_differ) { MPI_Cart_create(comm, 1, (int[]){4}, (int[]){rank}, 0, &comm); } /* misuse: other arguments */

/* Windows */

WRONG(puts_before_the_fence) { MPI_Put(a, 1, MPI_INT, peer, 0, 1, MPI_INT, window_on(b, comm)); } /* misuse: outside an access epoch */
WRONG(gets_past_the_end) { MPI_Get(a, 2, MPI_INT, peer, 3, 2, MPI_INT, fenced_window_on(b, comm)); } /* misuse: bytes 12 to 19 */
WRONG(puts_another_type) { MPI_Put(a, 1, MPI_INT, peer, 0, 1, MPI_FLOAT, fenced_window_on(b, comm)); } /* misuse: MPI_INT into MPI_FLOAT */
WRONG(unlocks_without_a_lock) { MPI_Win_unlock(peer, window_on(b, comm)); } /* misuse: without MPI_Win_lock */
WRONG(accumulates_with_its_own_op) {
  MPI_Op op;
  MPI_Op_create(keep_left, 0, &op);
  MPI_Accumulate(a, 1, MPI_INT, peer, 0, 1, MPI_INT, op, fenced_window_on(b, comm)); /* misuse: not predefined */
}
WRONG(frees_an_open_window) {
  MPI_Win window = fenced_window_on(b, comm);
  MPI_Put(a, 1, MPI_INT, peer, 0, 1, MPI_INT, window);
  MPI_Win_free(&window); /* misuse: before a fence */
}
WRONG(frees_the_memory_first) {
  int* memory = malloc(4 * sizeof(int));
  MPI_Win window = window_on(memory, comm);
  free(memory);
  MPI_Win_free(&window); /* misuse: memory has been freed */
}
WRONG(shares_across_nodes) {
  MPI_Win_allocate_shared(4, 4, MPI_INFO_NULL, comm, &a, (MPI_Win[1]){0}); /* misuse: one node */
}
WRONG(all_put_to_one_place) {
  MPI_Win window = fenced_window_on(b, comm);
  MPI_Put(a, 1, MPI_INT, 0, 0, 1, MPI_INT, window); /* misuse: pending MPI_Put of rank */
  close_window(window);
}
WRONG(reads_a_get_too_early) {
  MPI_Win window = window_on(b, comm);
  MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, window);
  MPI_Get(a, 1, MPI_INT, peer, 0, 1, MPI_INT, window); /* misuse: reads memory that a pending MPI_Get writes */
  a[1] = a[0];
  MPI_Win_unlock(peer, window);
  MPI_Win_free(&window);
}
WRONG(reads_its_window_too_early) {
  MPI_Win window = fenced_window_on(b, comm);
  MPI_Put(a, 1, MPI_INT, peer, 0, 1, MPI_INT, window); /* misuse: reads memory that a pending MPI_Put of rank */
  MPI_Barrier(comm);
  a[1] = b[0];
  close_window(window);
}
WRONG(accumulates_with_two_ops) {
  MPI_Win window = fenced_window_on(b, comm);
  MPI_Accumulate(a, 1, MPI_INT, 0, 0, 1, MPI_INT, rank ? MPI_SUM : MPI_PROD, window); /* misuse: pending MPI_Accumulate */
  close_window(window);
}
WRONG(breaks_its_promise) {
  MPI_Win window = window_on(b, comm);
  MPI_Win_fence(MPI_MODE_NOPUT, window);
  MPI_Put(a, 1, MPI_INT, peer, 0, 1, MPI_INT, window); /* misuse: MPI_MODE_NOPUT */
}
