// A channel is a communicator that only these algorithms use, so their messages never meet the application's.
#pragma once

#include <mpi.h>

typedef struct {
  MPI_Comm comm;
  int rank;
  int size;
} Channel;

// The channel that stands for the application's communicator, and lives as long.
int channel_of(MPI_Comm comm, const Channel** channel);

// Fills in the rank and the size, once the communicator exists.
void channel_measure(Channel* channel);

// Frees the communicator, if there is one.
void channel_close(Channel* channel);
