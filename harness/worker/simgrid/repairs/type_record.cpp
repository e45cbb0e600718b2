#include "worker/simgrid/repairs/type_record.hpp"

#include <dlfcn.h>

namespace collcheck::sim {

TypeRecord& add_predefined_type(MPI_Datatype type, std::string_view name, const Scalar* scalar) {
  return type_records[type] = {{}, type, true, 1, scalar, name};
}

TypeRecord* record_of(MPI_Datatype type) {
  if (const auto found = type_records.find(type); found != type_records.end()) return &found->second;
  // The predefined types of other languages.
  Dl_info info{};
  const std::string_view symbol = dladdr(type, &info) != 0 && info.dli_saddr == type ? info.dli_sname : "";
  if (!symbol.starts_with("smpi_MPI_")) return nullptr;
  return &add_predefined_type(type, symbol.substr(symbol.find("MPI_")), nullptr);
}

void forget_type_record(MPI_Datatype type) {
  const auto record = type_records.extract(type);
  if (record.empty()) return;
  for (MPI_Datatype member : record.mapped().contents.members) smpi::Datatype::unref(member);
}

}  // namespace collcheck::sim
