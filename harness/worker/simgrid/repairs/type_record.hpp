// What the standard lets a program ask about a datatype, and SimGrid does not keep: how it was made, and who holds it.
#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "common/model/scalar.hpp"
#include "worker/simgrid/internals.hpp"

namespace collcheck::sim {

// As MPI_Type_get_contents gives them.
struct TypeContents {
  int combiner = MPI_COMBINER_NAMED;
  std::vector<int> integers;
  std::vector<MPI_Aint> addresses;
  std::vector<MPI_Datatype> members;
};

struct TypeRecord {
  TypeContents contents;
  MPI_Datatype element = nullptr;  // the one predefined type that it is built from; null if there are several
  bool is_plain = false;           // predefined, or a duplicate of that

  int handles = 1;                 // that have not been freed
  const Scalar* scalar = nullptr;  // if it is one of C's predefined types
  std::string_view name;           // if it is predefined
};

inline std::unordered_map<MPI_Datatype, TypeRecord> type_records;

TypeRecord& add_predefined_type(MPI_Datatype type, std::string_view name, const Scalar* scalar);

// Null for what is no datatype, or is one no more.
TypeRecord* record_of(MPI_Datatype type);

// When SimGrid destroys the type.
void forget_type_record(MPI_Datatype type);

}  // namespace collcheck::sim
