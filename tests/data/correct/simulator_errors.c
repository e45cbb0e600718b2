/* A barrier that first asserts the standard's behaviour in each point where SimGrid by itself departs from it. */
#include <assert.h>
#include <mpi.h>
#include <string.h>

/* Sends `count` elements from the middle of an array of indices, and frees the type. */
static void expect_slots(MPI_Datatype type, int count, int length, const int* expected) {
  int slots[64], found[8];
  for (int i = 0; i < 64; i++) slots[i] = i - 16;
  MPI_Type_commit(&type);
  MPI_Sendrecv(slots + 16, count, type, 0, 0, found, length, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  assert(memcmp(found, expected, length * sizeof(int)) == 0);
  MPI_Type_free(&type);
}

static void check_packing(void) {
  MPI_Datatype type, inner;
  MPI_Type_indexed(2, (int[]){1, 1}, (int[]){1, 3}, MPI_INT, &type);
  expect_slots(type, 2, 4, (int[]){1, 3, 4, 6});
  MPI_Type_create_resized(MPI_INT, -8, 28, &type);
  expect_slots(type, 3, 3, (int[]){0, 7, 14});
  MPI_Type_create_resized(MPI_INT, 0, 12, &inner);
  MPI_Type_contiguous(2, inner, &type);
  MPI_Type_free(&inner);
  expect_slots(type, 2, 4, (int[]){0, 3, 6, 9});
  MPI_Type_vector(2, 1, -2, MPI_INT, &type);
  expect_slots(type, 2, 4, (int[]){0, -2, 3, 1});
  MPI_Type_create_subarray(2, (int[]){3, 4}, (int[]){2, 2}, (int[]){1, 1}, MPI_ORDER_C, MPI_INT, &type);
  expect_slots(type, 1, 4, (int[]){5, 6, 9, 10});
  MPI_Type_create_indexed_block(2, 2, (int[]){4, 1}, MPI_INT, &type);
  expect_slots(type, 1, 4, (int[]){4, 5, 1, 2});
}

static void check_bounds(void) {
  MPI_Datatype type, inner;
  MPI_Aint lb, extent;
  int size;
  MPI_Type_vector(2, 1, 3, MPI_INT, &inner);
  MPI_Type_create_resized(inner, 0, 8, &type);
  MPI_Type_get_true_extent(type, &lb, &extent);
  assert(lb == 0 && extent == 16);
  MPI_Type_free(&type);
  MPI_Type_free(&inner);
  MPI_Type_vector(2, 1, -2, MPI_INT, &type);
  MPI_Type_get_extent(type, &lb, &extent);
  assert(lb == -8 && extent == 12);
  MPI_Type_free(&type);
  MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8}, (MPI_Datatype[]){MPI_DOUBLE, MPI_CHAR}, &type);
  MPI_Type_get_extent(type, &lb, &extent);
  assert(extent == 16);
  MPI_Type_free(&type);
  MPI_Type_size(MPI_DOUBLE_INT, &size);
  MPI_Type_get_extent(MPI_DOUBLE_INT, &lb, &extent);
  assert(size == 12 && extent == 16);
}

static int combiner_of(MPI_Datatype type) {
  int integers, addresses, types, combiner;
  MPI_Type_get_envelope(type, &integers, &addresses, &types, &combiner);
  return combiner;
}

static void check_envelopes(void) {
  MPI_Datatype types[6];
  MPI_Type_contiguous(2, MPI_INT, &types[0]);
  MPI_Type_vector(2, 1, 1, MPI_INT, &types[1]);
  MPI_Type_indexed(1, (int[]){1}, (int[]){1}, MPI_INT, &types[2]);
  MPI_Type_create_struct(1, (int[]){1}, (MPI_Aint[]){0}, (MPI_Datatype[]){MPI_INT}, &types[3]);
  MPI_Type_create_resized(MPI_INT, 0, 8, &types[4]);
  MPI_Type_dup(MPI_INT, &types[5]);
  for (int i = 0; i < 6; i++) {
    assert(combiner_of(types[i]) != MPI_COMBINER_NAMED);
    MPI_Type_free(&types[i]);
  }
  assert(combiner_of(MPI_INT) == MPI_COMBINER_NAMED && combiner_of(MPI_DOUBLE_INT) == MPI_COMBINER_NAMED);
}

static void check_partial_element(MPI_Comm comm, int rank) {
  MPI_Datatype type;
  MPI_Status status;
  int found[6] = {0}, count, elements;
  MPI_Type_vector(2, 1, 2, MPI_INT, &type);
  MPI_Type_commit(&type);
  MPI_Sendrecv((int[]){7, 8, 9}, 3, MPI_INT, rank, 4, found, 2, type, rank, MPI_ANY_TAG, comm, &status);
  assert(memcmp(found, (int[]){7, 0, 8, 9, 0, 0}, sizeof found) == 0);
  MPI_Get_count(&status, type, &count);
  MPI_Get_elements(&status, type, &elements);
  assert(status.MPI_SOURCE == rank && status.MPI_TAG == 4 && count == MPI_UNDEFINED && elements == 3);
  MPI_Type_free(&type);
}

static void check_split_key(MPI_Comm comm, int rank) {
  MPI_Comm node;
  int first = rank;
  MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, &node);
  MPI_Bcast(&first, 1, MPI_INT, 0, node);
  assert(first >= rank);
  MPI_Comm_free(&node);
}

int checks_the_simulator(MPI_Comm comm) {
  int rank;
  MPI_Comm_rank(comm, &rank);
  check_packing();
  check_bounds();
  check_envelopes();
  check_partial_element(comm, rank);
  check_split_key(comm, rank);
  return MPI_Barrier(comm);
}
