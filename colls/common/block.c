#include "common/block.h"

#include <stddef.h>
#include <stdint.h>

// In integers, because the address may be MPI_BOTTOM.
static void* displaced(const void* data, MPI_Aint bytes) { return (void*)((uintptr_t)data + (uintptr_t)bytes); }

static MPI_Aint extent_of(MPI_Datatype type) {
  MPI_Aint lower_bound, extent;
  MPI_Type_get_extent(type, &lower_bound, &extent);
  return extent;
}

Block block_at(const void* data, int count, MPI_Datatype type) { return (Block){(void*)data, count, type}; }

Block block_input(const void* sendbuf, const void* recvbuf, int count, MPI_Datatype type) {
  return block_at(sendbuf == MPI_IN_PLACE ? recvbuf : sendbuf, count, type);
}

Block block_slice(Block block, MPI_Aint first, int count) {
  if (count == 0) return block_at(block.data, 0, block.type);
  return block_at(displaced(block.data, first * extent_of(block.type)), count, block.type);
}

MPI_Count block_bytes(Block block) {
  MPI_Count size = 0;
  if (block.count > 0) MPI_Type_size_x(block.type, &size);
  return size * block.count;
}

bool type_is_dense(MPI_Datatype type) {
  return block_bytes(block_at(NULL, 1, type)) == extent_of(type) && !type_interleaves(type);
}

bool type_interleaves(MPI_Datatype type) {
  MPI_Aint true_lower_bound, true_extent;
  MPI_Type_get_true_extent(type, &true_lower_bound, &true_extent);
  return true_extent > extent_of(type);
}

Layout layout_even(const void* data, int count, MPI_Datatype type) {
  return (Layout){.data = data, .count = count, .type = type};
}

Layout layout_ragged(const void* data, const int* counts, const int* displs, MPI_Datatype type) {
  return (Layout){.data = data, .type = type, .counts = counts, .displs = displs};
}

Block layout_block(const Layout* layout, int rank) {
  const int count = layout->counts != NULL ? layout->counts[rank] : layout->count;
  if (layout->types != NULL) return block_at(displaced(layout->data, layout->displs[rank]), count, layout->types[rank]);

  MPI_Aint first = (MPI_Aint)rank * count;
  if (layout->displs != NULL) first = layout->displs[rank];
  if (layout->starts != NULL) first = layout->starts[rank];
  return block_slice(block_at(layout->data, 0, layout->type), first, count);
}

MPI_Count layout_bytes(const Layout* layout, int size) {
  MPI_Count bytes = 0;
  for (int rank = 0; rank < size; rank++) bytes += block_bytes(layout_block(layout, rank));
  return bytes;
}

Block block_or_in_place(Block given, const Layout* layout, int rank) {
  return given.data == MPI_IN_PLACE ? layout_block(layout, rank) : given;
}
