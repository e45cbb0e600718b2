// Gathers small blocks from many ranks up a tree, and the rest directly. Forwarding is cheaper within a node.
//
// Cost: that of the choice, and the node layout and a table on first use.
#include "algorithms.h"
#include "common/block.h"
#include "common/tuning.h"

static const TuningRule gather_rules[] = {
    // ranks, ranks a node, bytes
    TUNING_RULE(0, 0, 0, gather_linear),    TUNING_RULE(4, 0, 0, gather_binomial),
    TUNING_RULE(4, 0, 128, gather_linear),  TUNING_RULE(8, 2, 128, gather_binomial),
    TUNING_RULE(8, 2, 1024, gather_linear),
};

int gather_tuned(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount,
                 MPI_Datatype recvtype, int root, MPI_Comm comm) {
  static Tuning tuning = TUNING_FROM(gather_rules);
  const Layout all = layout_even(recvbuf, recvcount, recvtype);
  const MPI_Count bytes = block_bytes(block_or_in_place(block_at(sendbuf, sendcount, sendtype), &all, root));
  const Choice choice = tuning_choose(&tuning, bytes, comm);
  if (choice.error != MPI_SUCCESS) return choice.error;
  return ((RootedAlgorithm*)choice.algorithm)(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root, comm);
}
