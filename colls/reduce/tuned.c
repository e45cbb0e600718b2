// Reduces linearly on few ranks, in two levels if nodes are shared, and else on a tree: a narrower one for more bytes.
//
// Cost: that of the choice, and the node layout and a table on first use.
#include "algorithms.h"
#include "common/block.h"
#include "common/tuning.h"

static const TuningRule reduce_rules[] = {
    // ranks, ranks a node, bytes
    TUNING_RULE(0, 0, 0, reduce_basic_linear), TUNING_RULE(4, 0, 0, reduce_binomial),
    TUNING_RULE(4, 0, 256, reduce_binary),     TUNING_RULE(4, 0, 2048, reduce_chain),
    TUNING_RULE(4, 0, 8192, reduce_pipeline),  TUNING_RULE(4, 2, 0, reduce_two_level),
};

int reduce_tuned(const void* sendbuf, void* recvbuf, int count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm) {
  static Tuning tuning = TUNING_FROM(reduce_rules);
  const Choice choice = tuning_choose(&tuning, block_bytes(block_at(sendbuf, count, type)), comm);
  if (choice.error != MPI_SUCCESS) return choice.error;
  return ((ReduceAlgorithm*)choice.algorithm)(sendbuf, recvbuf, count, type, op, root, comm);
}
