// A rank holds its own block and those of the ranks after it, packed. Each round it doubles that run with the run of
// the first rank that it lacks.
//
// Cost: log p rounds, and (p - 1) n bytes in all. Scratch: p n.
#include <limits.h>

#include "algorithms.h"
#include "common/direct.h"
#include "common/scratch.h"
#include "common/transfer.h"
#include "common/try.h"

int allgather_bruck(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount,
                    MPI_Datatype recvtype, MPI_Comm comm) {
  int error = MPI_SUCCESS;
  Scratch run = {0};
  const Channel* channel;
  TRY(channel_of(comm, &channel));
  const int rank = channel->rank, size = channel->size;
  const Layout all = layout_even(recvbuf, recvcount, recvtype);
  const Block mine = block_or_in_place(block_at(sendbuf, sendcount, sendtype), &all, rank);
  if (block_bytes(mine) == 0) return MPI_SUCCESS;
  if (block_bytes(mine) > INT_MAX / size) return ring_allgather(mine, all, comm);

  const int bytes = (int)block_bytes(mine);
  TRY(scratch_for_recv(&run, size * bytes, MPI_PACKED));
  TRY(block_pack(mine, run.block, channel));
  for (int held = 1; held < size; held *= 2) {
    const int wanted = held < size - held ? held : size - held;
    const Block out = block_slice(run.block, 0, wanted * bytes);
    const Block in = block_slice(run.block, (MPI_Aint)held * bytes, wanted * bytes);
    TRY(block_exchange(out, (rank - held + size) % size, in, (rank + held) % size, channel));
  }
  for (int slot = 0; slot < size; slot++) {
    const Block packed = block_slice(run.block, (MPI_Aint)slot * bytes, bytes);
    TRY(block_unpack(packed, layout_block(&all, (rank + slot) % size), channel));
  }

done:
  smpi_free_tmp_buffer(run.base);
  return error;
}
