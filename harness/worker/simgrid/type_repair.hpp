// SimGrid gets the bounds and the packing of many derived types wrong. Here every type gets a type map as it is made,
// and SimGrid packs by that.
#pragma once

#include "common/model/type_map.hpp"
#include "worker/simgrid/internals.hpp"

namespace collcheck::sim {

void repair_datatypes();

// MPI_DOUBLE_INT and its kin are structs of a value and an int. SimGrid counts their padding as data, and its own
// algorithms rely on that, so only a process that checks loaded code calls this.
void give_pair_types_their_standard_size();

// It hears of each type that SimGrid destroys.
inline void (*on_end_of_type)(MPI_Datatype) = [](MPI_Datatype) {};

const TypeMap& map_of(MPI_Datatype type);

// SimGrid unpacks whole elements only, but a message may end inside one. -1 for no such knowledge.
void set_bytes_of_next_unpacking(std::int64_t bytes);

// Datatype::copy and Op::apply, with their ranges checked.
int checked_copy(const void* from, int from_count, MPI_Datatype from_type, void* to, int to_count,
                 MPI_Datatype to_type);
void checked_apply(const smpi::Op* op, const void* in, void* in_out, const int* count, MPI_Datatype type);

}  // namespace collcheck::sim
