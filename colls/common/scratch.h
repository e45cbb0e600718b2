// Typed scratch from the tmp-buffer API.
#pragma once

#include <collcheck/tmp_buffer.h>

#include "common/block.h"

typedef struct {
  void* base;   // What goes to smpi_free_tmp_buffer. Null in a Scratch that is {0} or failed to allocate.
  Block block;  // What goes to MPI: the address is shifted by the type's lower bound.
} Scratch;

int scratch_for_send(Scratch* scratch, int count, MPI_Datatype type);
int scratch_for_recv(Scratch* scratch, int count, MPI_Datatype type);

// The size of the memory that holds `count` elements.
size_t scratch_bytes(int count, MPI_Datatype type);

// Lays `count` elements out in memory of that size.
int scratch_adopt(Scratch* scratch, void* base, int count, MPI_Datatype type);
