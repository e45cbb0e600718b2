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

// As MPI_Type_get_contents gives them.
struct TypeContents {
  int combiner = MPI_COMBINER_NAMED;
  std::vector<int> integers;
  std::vector<MPI_Aint> addresses;
  std::vector<MPI_Datatype> members;
};

struct TypeRecord {
  TypeMap map;
  const Scalar* trimmed_pair = nullptr;  // the pair that it is, once that has its standard size

  // What the standard lets loaded code ask, and SimGrid does not keep.
  int handles = 0;                 // that have not been freed
  MPI_Datatype element = nullptr;  // the one predefined type that it is built from; null if there are several
  bool is_plain = false;           // predefined, or a duplicate of that
  const Scalar* scalar = nullptr;  // if it is one of C's predefined types
  std::string_view name;           // if it is predefined
  TypeContents contents;
};

// Null for what is no datatype, or is one no more.
TypeRecord* find_record(MPI_Datatype type);
TypeRecord& record_of(MPI_Datatype type);
inline const TypeMap& map_of(MPI_Datatype type) { return record_of(type).map; }

// SimGrid unpacks whole elements only, but a message may end inside one. -1 for no such knowledge.
inline std::int64_t bytes_of_next_unpacking = -1;

// Datatype::copy and Op::apply, with their ranges checked.
int checked_copy(const void* from, int from_count, MPI_Datatype from_type, void* to, int to_count,
                 MPI_Datatype to_type);
void checked_apply(const smpi::Op* op, const void* in, void* in_out, const int* count, MPI_Datatype type);

}  // namespace collcheck::sim
