// The parts of an exported program that are the same for every case that uses them.
#pragma once

#include <array>
#include <string_view>

namespace collcheck::c_library {

struct Part {
  std::string_view name;
  std::string_view text;
};

// Each with the names that call for it.
inline constexpr auto headers = std::to_array<Part>({
    {"complex.h", "complex"},
    {"malloc.h", "mallinfo2"},
    {"math.h", "INFINITY"},
    {"mpi.h", "MPI_Init"},
    {"simgrid/actor.h", "sg_actor_sleep_for"},
    {"stdint.h", "int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t intptr_t INT64_MIN"},
    {"stdio.h", "fprintf"},
    {"stdlib.h", "abort atexit calloc free malloc NULL wchar_t"},
    {"string.h", "memset"},
    {"unistd.h", "_exit sleep usleep"},
});

inline constexpr auto definitions = std::to_array<Part>({
    {"Complex32", "typedef float complex __attribute__((mode(TC))) Complex32;\n"},
    {"require", R"(static void require(int code) {
  if (code == MPI_SUCCESS) return;
  fprintf(stderr, "ERROR: a call returns %d\n", code);
  abort();
}
)"},
    {"unfinished", R"(static int unfinished;  // SimGrid itself exits with 0 after a deadlock
static void fail_if_unfinished(void) {
  if (unfinished == 0) return;
  fprintf(stderr, "UNFINISHED: a rank never reached the end\n");
  _exit(1);
}
)"},
    {"no_statuses", "static MPI_Status* no_statuses = MPI_STATUSES_IGNORE;  // GCC warns of MPICH's constant\n"},
    {"filled", "static void* filled(size_t size, int byte) { return memset(malloc(size), byte, size); }\n"},
    {"Shape", R"(
// Where one element of a datatype has its bytes.
typedef struct { long at, bytes; } Run;
typedef struct { long size, extent; const Run* runs; } Shape;
)"},
    {"offset_of_byte", R"(static long offset_of_byte(const Shape* shape, long i) {
  const Run* run = shape->runs;
  long rest = i % shape->size;
  for (; rest >= run->bytes; run++) rest -= run->bytes;
  return i / shape->size * shape->extent + run->at + rest;
}
)"},
    {"check_type", R"(
// Returns 1 if this MPI gets the type wrong in its bounds or in a plain message. No collective is to blame then.
static int check_type(MPI_Datatype type, const Shape* shape, const Shape* padded, long lb, long reach) {
  unsigned char *sent = filled(2 * reach, 0xC1), *received = filled(2 * reach, 0xD1);
  MPI_Aint found_lb, found_extent;
  MPI_Request request;
  MPI_Type_get_extent(type, &found_lb, &found_extent);
  int is_bad = found_lb != lb || found_extent != shape->extent;
  for (long i = 0; i < 3 * shape->size; i++) sent[reach + offset_of_byte(shape, i)] = i % 127;
  MPI_Isend(sent + reach, 3, type, 0, 0, MPI_COMM_WORLD, &request);
  MPI_Recv(received + reach, 3, type, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  for (long i = 0; i < 3 * shape->size; i++) is_bad |= received[reach + offset_of_byte(shape, i)] != i % 127;
  for (long i = 0; i < 3 * padded->size; i++) received[reach + offset_of_byte(padded, i)] = 0xD1;
  for (long i = 0; i < 2 * reach; i++) is_bad |= received[i] != 0xD1;
  free(sent);
  free(received);
  MPI_Type_free(&type);
  return is_bad;
}
)"},
});

}  // namespace collcheck::c_library
