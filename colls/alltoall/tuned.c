// Sends small blocks all at once, and goes pairwise when they are large or many ranks compete for a link.
//
// Cost: that of the choice, and the node layout and a table on first use.
#include "algorithms.h"
#include "common/block.h"
#include "common/tuning.h"

static const TuningRule alltoall_rules[] = {
    // ranks, ranks a node, bytes
    TUNING_RULE(0, 0, 0, alltoall_linear),
    TUNING_RULE(0, 0, 512, alltoall_pairwise),
    TUNING_RULE(8, 2, 64, alltoall_pairwise),
    TUNING_RULE(32, 0, 0, alltoall_pairwise),
};

int alltoall_tuned(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount,
                   MPI_Datatype recvtype, MPI_Comm comm) {
  static Tuning tuning = TUNING_FROM(alltoall_rules);
  const Choice choice = tuning_choose(&tuning, block_bytes(block_at(recvbuf, recvcount, recvtype)), comm);
  if (choice.error != MPI_SUCCESS) return choice.error;
  return ((ExchangeAlgorithm*)choice.algorithm)(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
}
