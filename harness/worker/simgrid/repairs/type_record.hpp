// What the standard lets a program ask about a datatype, and SimGrid does not keep: how it was made, and who holds it.
#pragma once

#include <dlfcn.h>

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

inline TypeRecord& add_predefined_type(MPI_Datatype type, std::string_view name, const Scalar* scalar) {
  return type_records[type] = {{}, type, true, 1, scalar, name};
}

// Null for what is no datatype, or is one no more.
inline TypeRecord* record_of(MPI_Datatype type) {
  if (const auto found = type_records.find(type); found != type_records.end()) return &found->second;
  // The predefined types of other languages.
  Dl_info info{};
  const std::string_view symbol = dladdr(type, &info) != 0 && info.dli_saddr == type ? info.dli_sname : "";
  if (!symbol.starts_with("smpi_MPI_")) return nullptr;
  return &add_predefined_type(type, symbol.substr(symbol.find("MPI_")), nullptr);
}

}  // namespace collcheck::sim
