// Broadcasts in two levels when nodes are shared and the ranks or the bytes are many, and binomially otherwise.
//
// Cost: that of the choice, and the node layout and a table on first use.
#include "algorithms.h"
#include "common/block.h"
#include "common/tuning.h"

static const TuningRule bcast_rules[] = {
    // ranks, ranks a node, bytes
    TUNING_RULE(0, 0, 0, bcast_binomial),
    TUNING_RULE(4, 2, 16, bcast_two_level),
    TUNING_RULE(8, 2, 0, bcast_two_level),
};

int bcast_tuned(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  static Tuning tuning = TUNING_FROM(bcast_rules);
  const Choice choice = tuning_choose(&tuning, block_bytes(block_at(buffer, count, type)), comm);
  if (choice.error != MPI_SUCCESS) return choice.error;
  return ((BcastAlgorithm*)choice.algorithm)(buffer, count, type, root, comm);
}
