// A block is a buffer with its count and type. A layout says where each rank's block lies in a larger buffer.
#pragma once

#include <mpi.h>
#include <stdbool.h>

typedef struct {
  void* data;
  int count;
  MPI_Datatype type;
} Block;

Block block_at(const void* data, int count, MPI_Datatype type);

// A rank's operand in a reduction, which is in the receive buffer when the call is in place.
Block block_input(const void* sendbuf, const void* recvbuf, int count, MPI_Datatype type);

// The `count` elements that start at element `first`.
Block block_slice(Block block, MPI_Aint first, int count);

// The bytes of data. Both ends of a message agree on this, whatever types they use. An empty block's type is not read.
MPI_Count block_bytes(Block block);

// Whether consecutive elements fill their memory, with no gaps.
bool type_is_dense(MPI_Datatype type);

// Whether an element reaches past the start of the next. More of them than the caller has may then overlap.
bool type_interleaves(MPI_Datatype type);

// The arrays are optional. With none, the blocks are alike and follow one another.
typedef struct {
  const void* data;
  int count;
  MPI_Datatype type;
  const int* counts;
  const int* displs;       // In elements, or in bytes if `types` is given.
  const MPI_Aint* starts;  // In elements: displacements that may not fit an int.
  const MPI_Datatype* types;
} Layout;

// These read none of their arguments, which may therefore be ones that MPI ignores on this rank.
Layout layout_even(const void* data, int count, MPI_Datatype type);
Layout layout_ragged(const void* data, const int* counts, const int* displs, MPI_Datatype type);

Block layout_block(const Layout* layout, int rank);

// The bytes of data in the blocks of `size` ranks.
MPI_Count layout_bytes(const Layout* layout, int size);

// The block that the arguments describe or, if they say MPI_IN_PLACE, the rank's block of the layout.
Block block_or_in_place(Block given, const Layout* layout, int rank);
