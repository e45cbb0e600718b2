// What the checks need to know of a datatype or a topology, asked of the library by the standard's own means.
#pragma once

#include <mpi.h>

#include <optional>
#include <vector>

#include "common/model/collective.hpp"
#include "worker/watch/library.hpp"

namespace collcheck::real {

struct KnownType {
  watch::TypeFacts facts;
  TypeMap map;
  std::int64_t size = 0;
};

// It lasts until the types are forgotten.
const KnownType& known_type(MPI_Datatype type);
void forget_derived_types();

// One rank's, in the order in which messages between two ranks are matched. Nothing if there is no topology.
std::optional<std::vector<Edge>> edges_of_topology(MPI_Comm comm, int rank, Side side, Holds sent);

}  // namespace collcheck::real
