#include "common/scratch.h"

#include <stdint.h>

#include "common/try.h"

// Offsets from the address that MPI is given.
typedef struct {
  MPI_Aint low;
  MPI_Aint high;
} Footprint;

static Footprint footprint_of(int count, MPI_Datatype type) {
  if (block_bytes(block_at(NULL, count, type)) == 0) return (Footprint){0, 0};
  MPI_Aint lower_bound, extent, true_lower_bound, true_extent;
  MPI_Type_get_extent(type, &lower_bound, &extent);
  MPI_Type_get_true_extent(type, &true_lower_bound, &true_extent);

  // An op may assign whole structs, so the last element keeps its padding.
  const MPI_Aint element = true_extent > extent ? true_extent : extent;
  const MPI_Aint last = (count - 1) * extent;
  const MPI_Aint low = true_lower_bound + (last < 0 ? last : 0);
  const MPI_Aint high = true_lower_bound + (last > 0 ? last : 0) + element;
  // Rounding down keeps the shifted address as well aligned as the allocation.
  return (Footprint){low & -(MPI_Aint) _Alignof(max_align_t), high};
}

size_t scratch_bytes(int count, MPI_Datatype type) {
  const Footprint footprint = footprint_of(count, type);
  return (size_t)(footprint.high - footprint.low);
}

int scratch_adopt(Scratch* scratch, void* base, int count, MPI_Datatype type) {
  const uintptr_t shifted = (uintptr_t)base - (uintptr_t)footprint_of(count, type).low;
  *scratch = (Scratch){base, block_at((void*)shifted, count, type)};
  return ALLOCATED(base);
}

int scratch_for_send(Scratch* scratch, int count, MPI_Datatype type) {
  return scratch_adopt(scratch, smpi_get_tmp_sendbuffer(scratch_bytes(count, type)), count, type);
}

int scratch_for_recv(Scratch* scratch, int count, MPI_Datatype type) {
  return scratch_adopt(scratch, smpi_get_tmp_recvbuffer(scratch_bytes(count, type)), count, type);
}
