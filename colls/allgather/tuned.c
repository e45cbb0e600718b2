// Uses Bruck's algorithm for small blocks on many ranks, and the ring otherwise: sooner if neighbours share a node.
//
// Cost: that of the choice, and the node layout and a table on first use.
#include "algorithms.h"
#include "common/block.h"
#include "common/tuning.h"

static const TuningRule allgather_rules[] = {
    TUNING_RULE(0, 0, 0, allgather_ring),
    TUNING_RULE(4, 0, 0, allgather_bruck),
    TUNING_RULE(4, 0, 512, allgather_ring),
    TUNING_RULE(4, 2, 128, allgather_ring),
};

int allgather_tuned(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount,
                    MPI_Datatype recvtype, MPI_Comm comm) {
  static Tuning tuning = TUNING_FROM(allgather_rules);
  const MPI_Count bytes = block_bytes(block_at(recvbuf, recvcount, recvtype));
  AnyAlgorithm* chosen;
  const int error = tuning_choose(&tuning, bytes, comm, &chosen);
  return error != MPI_SUCCESS
             ? error
             : ((ExchangeAlgorithm*)chosen)(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
}
