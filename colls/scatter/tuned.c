// Scatters small blocks down trees, larger ones through the node leaders if nodes are shared, and the rest directly.
//
// Cost: that of the choice, and the node layout and a table on first use.
#include "algorithms.h"
#include "common/block.h"
#include "common/tuning.h"

static const TuningRule scatter_rules[] = {
    // ranks, ranks a node, bytes
    TUNING_RULE(0, 0, 0, scatter_linear),    TUNING_RULE(4, 0, 0, scatter_two_level_binomial),
    TUNING_RULE(4, 0, 64, scatter_linear),   TUNING_RULE(4, 2, 64, scatter_two_level_direct),
    TUNING_RULE(4, 2, 1024, scatter_linear),
};

int scatter_tuned(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount,
                  MPI_Datatype recvtype, int root, MPI_Comm comm) {
  static Tuning tuning = TUNING_FROM(scatter_rules);
  const Layout all = layout_even(sendbuf, sendcount, sendtype);
  const MPI_Count bytes = block_bytes(block_or_in_place(block_at(recvbuf, recvcount, recvtype), &all, root));
  const Choice choice = tuning_choose(&tuning, bytes, comm);
  if (choice.error != MPI_SUCCESS) return choice.error;
  return ((RootedAlgorithm*)choice.algorithm)(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root, comm);
}
