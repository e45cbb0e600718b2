// Uses Bruck's algorithm for small blocks on many ranks, and the ring otherwise: sooner if neighbours share a node.
//
// Cost: that of the choice, and the node layout and a table on first use.
#include "algorithms.h"
#include "common/block.h"
#include "common/tuning.h"

static const TuningRule allgather_rules[] = {
    // ranks, ranks a node, bytes
    TUNING_RULE(0, 0, 0, allgather_ring),
    TUNING_RULE(4, 0, 0, allgather_bruck),
    TUNING_RULE(4, 0, 512, allgather_ring),
    TUNING_RULE(4, 2, 128, allgather_ring),
};

int allgather_tuned(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount,
                    MPI_Datatype recvtype, MPI_Comm comm) {
  static Tuning tuning = TUNING_FROM(allgather_rules);
  const Choice choice = tuning_choose(&tuning, block_bytes(block_at(recvbuf, recvcount, recvtype)), comm);
  if (choice.error != MPI_SUCCESS) return choice.error;
  return ((ExchangeAlgorithm*)choice.algorithm)(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
}
