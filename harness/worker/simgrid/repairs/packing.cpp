// The sizes of datatypes and of messages, and MPI_Pack.
#include <fmt/core.h>

#include <limits>

#include "worker/call/mpi_handles.hpp"
#include "worker/simgrid/repairs/repairs.hpp"
#include "worker/simgrid/type_repair.hpp"

namespace collcheck::sim {
namespace packing {
namespace {

template <class Number>
Number or_undefined(std::int64_t value) {
  return value <= std::numeric_limits<Number>::max() ? static_cast<Number>(value) : MPI_UNDEFINED;
}

template <class Number>
int size(MPI_Datatype type, Number* bytes) {
  *bytes = or_undefined<Number>(map_of(type).size());
  return MPI_SUCCESS;
}

template <class Number, bool IsTrue>
int extent(MPI_Datatype type, Number* lb, Number* bytes) {
  const TypeMap& map = map_of(type);
  *lb = IsTrue ? map.data_range(1).low : map.lb();
  *bytes = IsTrue ? map.data_range(1).size() : map.extent();
  return MPI_SUCCESS;
}

int match_size(int type_class, int bytes, MPI_Datatype* type) {
  const TypeGroup group = type_class == MPI_TYPECLASS_INTEGER ? TypeGroup::integer
                          : type_class == MPI_TYPECLASS_REAL  ? TypeGroup::floating
                                                              : TypeGroup::complex;
  const auto fits = [&](const Scalar& scalar) { return scalar.group == group && scalar.size == bytes; };
  const auto found = std::find_if(c_scalars().begin(), c_scalars().end(), fits);
  require(found != c_scalars().end(), "with a size that no datatype has");
  *type = handle_of(*found);
  return MPI_SUCCESS;
}

int get_count(const MPI_Status* status, MPI_Datatype type, int* count) {
  const std::int64_t bytes = status->count;
  const std::int64_t each = map_of(type).size();
  *count = each == 0 ? 0 : bytes % each != 0 ? MPI_UNDEFINED : static_cast<int>(bytes / each);
  return MPI_SUCCESS;
}

template <class Number>
int get_elements(const MPI_Status* status, MPI_Datatype type, Number* count) {
  std::int64_t left = status->count;
  *count = 0;
  map_of(type).for_each_run(left, [&](const ScalarRun& run) {
    const std::int64_t bytes = std::min(left, run.bytes());
    *count = bytes % run.scalar->size != 0 ? MPI_UNDEFINED : *count + static_cast<Number>(bytes / run.scalar->size);
    left -= bytes;
  });
  return MPI_SUCCESS;
}

template <class Number>
int set_elements(MPI_Status* status, MPI_Datatype type, Number count) {
  require(count >= 0, "with a negative count");
  const std::vector<ScalarRun>& runs = map_of(type).runs();
  std::int64_t bytes = 0;
  for (std::size_t index = 0; count > 0 && !runs.empty(); index = (index + 1) % runs.size()) {
    const auto taken = runs.size() == 1 ? count : static_cast<Number>(std::min<std::int64_t>(count, runs[index].count));
    bytes += taken * runs[index].scalar->size;
    count -= taken;
  }
  checked_result(status).count = static_cast<int>(bytes);
  return MPI_SUCCESS;
}

int pack_size(int count, MPI_Datatype type, MPI_Comm /*comm*/, int* bytes) {
  require(count >= 0, "with a negative count");
  *bytes = or_undefined<int>(count * map_of(type).size());
  return MPI_SUCCESS;
}

int pack(const void* from, int count, MPI_Datatype type, void* packed, int /*room*/, int* position, MPI_Comm /*comm*/) {
  const int bytes = static_cast<int>(count * map_of(type).size());
  std::byte* place = origin_of(packed) + std::exchange(*position, *position + bytes);
  return bytes == 0 ? MPI_SUCCESS : checked_copy(origin_of(from), count, type, place, bytes, MPI_PACKED);
}

int unpack(const void* packed, int /*room*/, int* position, void* to, int count, MPI_Datatype type, MPI_Comm /*comm*/) {
  const int bytes = static_cast<int>(count * map_of(type).size());
  const std::byte* place = origin_of(packed) + std::exchange(*position, *position + bytes);
  return bytes == 0 ? MPI_SUCCESS : checked_copy(place, bytes, MPI_PACKED, origin_of(to), count, type);
}

}  // namespace
}  // namespace packing

void add_packing_repairs(Repairs& calls) {
  calls.add("MPI_Type_size", &packing::size<int>);
  calls.add("MPI_Type_size_x", &packing::size<MPI_Count>);
  calls.add("MPI_Type_get_extent", &packing::extent<MPI_Aint, false>);
  calls.add("MPI_Type_get_extent_x", &packing::extent<MPI_Count, false>);
  calls.add("MPI_Type_get_true_extent", &packing::extent<MPI_Aint, true>);
  calls.add("MPI_Type_get_true_extent_x", &packing::extent<MPI_Count, true>);
  calls.add("MPI_Type_match_size", &packing::match_size);
  calls.add("MPI_Get_count", &packing::get_count);
  calls.add("MPI_Get_elements", &packing::get_elements<int>);
  calls.add("MPI_Get_elements_x", &packing::get_elements<MPI_Count>);
  calls.add("MPI_Status_set_elements", &packing::set_elements<int>);
  calls.add("MPI_Status_set_elements_x", &packing::set_elements<MPI_Count>);
  calls.add("MPI_Pack_size", &packing::pack_size);
  calls.add("MPI_Pack", &packing::pack);
  calls.add("MPI_Unpack", &packing::unpack);
}

}  // namespace collcheck::sim
