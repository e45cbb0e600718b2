// What the checks need to know of a datatype, asked of the library by the standard's own means.
#pragma once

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

}  // namespace collcheck::real
