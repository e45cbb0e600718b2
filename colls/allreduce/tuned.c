// Uses Rabenseifner's algorithm for long vectors. Short ones go in two levels if nodes are shared, else by doubling.
//
// Cost: that of the choice, and the node layout and a table on first use.
#include "algorithms.h"
#include "common/block.h"
#include "common/tuning.h"

static const TuningRule allreduce_rules[] = {
    // ranks, ranks a node, bytes
    TUNING_RULE(0, 0, 0, allreduce_recursive_doubling),
    TUNING_RULE(0, 0, 32, allreduce_rabenseifner),
    TUNING_RULE(4, 2, 0, allreduce_two_level),
    TUNING_RULE(4, 2, 128, allreduce_rabenseifner),
};

int allreduce_tuned(const void* sendbuf, void* recvbuf, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  static Tuning tuning = TUNING_FROM(allreduce_rules);
  const Choice choice = tuning_choose(&tuning, block_bytes(block_at(recvbuf, count, type)), comm);
  if (choice.error != MPI_SUCCESS) return choice.error;
  return ((RootlessReduceAlgorithm*)choice.algorithm)(sendbuf, recvbuf, count, type, op, comm);
}
