#pragma once

#include <mpi.h>
#include <stddef.h>

// Leaves through the function's one exit when a call fails. The function has an `int error` and a label `done`.
#define TRY(call)                        \
  do {                                   \
    error = (call);                      \
    if (error != MPI_SUCCESS) goto done; \
  } while (0)

// For TRY, the outcome of an allocation.
#define ALLOCATED(pointer) ((pointer) != NULL ? MPI_SUCCESS : MPI_ERR_NO_MEM)
