#include "worker/simgrid/type_repair.hpp"

#include <dlfcn.h>

#include <unordered_map>

#include "common/basics/errors.hpp"
#include "common/reference/reference.hpp"
#include "worker/call/mpi_handles.hpp"
#include "worker/check/signature.hpp"
#include "worker/simgrid/flow_recorder.hpp"
#include "worker/simgrid/hooks.hpp"
#include "worker/simgrid/library_calls.hpp"

namespace collcheck::sim {
namespace {

// Four adjacent members of SimGrid's Datatype. It has no setters for them.
struct TypeFields {
  std::size_t size;
  MPI_Aint lb;
  MPI_Aint ub;
  int flags;
};

std::size_t fields_offset = 0;
std::unordered_map<MPI_Datatype, TypeRecord> type_records;

TypeFields& fields_of(MPI_Datatype type) {
  return *reinterpret_cast<TypeFields*>(reinterpret_cast<std::byte*>(type) + fields_offset);
}

// They are where two types of different sizes both show their size, 0, and their size.
void locate_fields() {
  constexpr std::size_t furthest = 256;
  const auto fits = [](MPI_Datatype type, std::size_t size) {
    const TypeFields& fields = fields_of(type);
    return fields.size == size && fields.lb == 0 && fields.ub == static_cast<MPI_Aint>(size) &&
           (fields.flags & derived_type_flag) == 0;
  };
  for (fields_offset = 0; fields_offset < furthest; fields_offset += alignof(TypeFields)) {
    if (fits(MPI_SHORT, sizeof(short)) && fits(MPI_DOUBLE, sizeof(double))) return;
  }
  throw HarnessError("this SimGrid lays out its datatypes in an unknown way");
}

TypeMap opaque_map(MPI_Datatype type) {
  TypeMap map;
  map.append(static_cast<std::int64_t>(fields_of(type).size), 0, TypeMap(untyped_byte()));
  return map;
}

void adopt(MPI_Datatype type, const TypeMap& map, const Scalar* trimmed_pair = nullptr) {
  type_records[type].map = map;
  type_records[type].trimmed_pair = trimmed_pair;
  TypeFields& fields = fields_of(type);
  fields.size = static_cast<std::size_t>(map.size());
  fields.lb = map.lb();
  fields.ub = map.lb() + map.extent();
  if (!map.is_dense() || map.data_range(1).low != 0) fields.flags |= derived_type_flag;
}

// `block(i)` gives the length, displacement and type of block i.
template <class Block>
TypeMap map_of_blocks(int count, Block block) {
  TypeMap map;
  for (int i = 0; i < count; ++i) {
    const auto [length, displacement, type] = block(i);
    map.append(length, displacement, map_of(type));
  }
  return map;
}

TypeMap contiguous(int count, MPI_Datatype old, MPI_Aint lb, MPI_Datatype* /*made*/) {
  return map_of_blocks(1, [&](int) { return std::tuple(count, lb, old); });
}
TypeMap hvector(int count, int length, MPI_Aint stride, MPI_Datatype old, MPI_Datatype* /*made*/) {
  return map_of_blocks(count, [&](int i) { return std::tuple(length, i * stride, old); });
}
TypeMap vector(int count, int length, int stride, MPI_Datatype old, MPI_Datatype* made) {
  return hvector(count, length, stride * map_of(old).extent(), old, made);
}
TypeMap indexed(int count, const int* lengths, const int* indices, MPI_Datatype old, MPI_Datatype* /*made*/) {
  return map_of_blocks(count, [&](int i) { return std::tuple(lengths[i], indices[i] * map_of(old).extent(), old); });
}
TypeMap hindexed(int count, const int* lengths, const MPI_Aint* offsets, MPI_Datatype old, MPI_Datatype* /*made*/) {
  return map_of_blocks(count, [&](int i) { return std::tuple(lengths[i], offsets[i], old); });
}
TypeMap structure(int count, const int* lengths, const MPI_Aint* offsets, const MPI_Datatype* olds,
                  MPI_Datatype* /*made*/) {
  TypeMap map = map_of_blocks(count, [&](int i) { return std::tuple(lengths[i], offsets[i], olds[i]); });
  map.pad_like_a_struct();
  return map;
}
TypeMap resized(MPI_Datatype old, MPI_Aint lb, MPI_Aint extent, MPI_Datatype* /*made*/) {
  TypeMap map = map_of(old);
  map.resize(lb, extent);
  return map;
}

template <auto Create, auto Describe>
void hook_constructor() {
  hook(Create, []<class... Args>(Args... args) {
    const LibraryCall call(__builtin_return_address(0));
    const int code = Create(args...);
    if (code != MPI_SUCCESS) return code;
    MPI_Datatype made = *std::get<sizeof...(Args) - 1>(std::tuple(args...));
    if ((fields_of(made).flags & derived_type_flag) != 0) tick_off("the mark of a derived type");
    adopt(made, Describe(args...));
    if (call.is_from_stock_code()) note_stock_handle(Sort::datatype, made);
    return code;
  });
}

template <class Type>
void hook_clone() {
  hook(&Type::clone, [](Type* self, MPI_Datatype* made) {
    const int code = self->clone(made);
    const TypeRecord& old = record_of(reinterpret_cast<MPI_Datatype>(self));
    adopt(*made, old.map, old.trimmed_pair);
    return code;
  });
}

template <class Type>
void hook_packing() {
  hook_clone<Type>();
  hook(&Type::serialize, [](Type* self, const void* spread, void* packed, int count) {
    tick_off("the packing of a type");
    const TypeMap& map = map_of(reinterpret_cast<MPI_Datatype>(self));
    map.pack(static_cast<const std::byte*>(spread), static_cast<std::byte*>(packed), count * map.size());
  });
  hook(&Type::unserialize, [](Type* self, const void* packed, void* spread, int count, MPI_Op op) {
    if (op != MPI_REPLACE) return self->unserialize(packed, spread, count, op);
    const TypeMap& map = map_of(reinterpret_cast<MPI_Datatype>(self));
    const std::int64_t bytes = std::exchange(bytes_of_next_unpacking, -1);
    map.unpack(static_cast<const std::byte*>(packed), static_cast<std::byte*>(spread),
               bytes >= 0 ? bytes : count * map.size());
  });
}

template <auto Destroy>
void hook_destructor() {
  hook(Destroy, [](MPI_Datatype self) {
    if (const auto record = type_records.extract(self))
      std::ranges::for_each(record.mapped().contents.members, &smpi::Datatype::unref);
    forget_stock_handle(Sort::datatype, self);
    Destroy(self);
  });
}

}  // namespace

TypeRecord* find_record(MPI_Datatype type) {
  if (const auto found = type_records.find(type); found != type_records.end()) return &found->second;
  // It may be a predefined type that is not one of C's, such as MPI_PACKED.
  Dl_info info{};
  const std::string_view symbol = dladdr(type, &info) != 0 && info.dli_saddr == type ? info.dli_sname : "";
  if (!symbol.starts_with("smpi_MPI_")) return nullptr;
  return &(
      type_records[type] = {opaque_map(type), nullptr, 1, type, true, nullptr, symbol.substr(symbol.find("MPI_"))});
}

// A stock algorithm may pass a pointer that is no type at all.
TypeRecord& record_of(MPI_Datatype type) {
  TypeRecord* record = find_record(type);
  return record != nullptr ? *record : type_records[type] = {opaque_map(type)};
}

int checked_copy(const void* from, int from_count, MPI_Datatype from_type, void* to, int to_count,
                 MPI_Datatype to_type) {
  const LibraryCall call(__builtin_return_address(0));
  tick_off("a copy");
  const TypeMap& source = map_of(from_type);
  const TypeMap& destination = map_of(to_type);
  const std::int64_t bytes = std::min(from_count * source.size(), to_count * destination.size());
  if (flow::is_on && to != from) flow::moves(Move::Type::copy, from, source, to, destination, bytes);
  if (to_count <= 0 || to == from) return from_count > to_count && to != from ? MPI_ERR_TRUNCATE : MPI_SUCCESS;
  if (running->is_checked()) {
    watch::checked_memory().check_elements(from, source, bytes, {false, "copies out", running, running->site});
    watch::checked_memory().check_elements(to, destination, bytes, {true, "copies in", running, running->site});
  }
  if (((fields_of(from_type).flags | fields_of(to_type).flags) & derived_type_flag) == 0)
    return smpi::Datatype::copy(from, from_count, from_type, to, to_count, to_type);
  if (bytes > 0) {
    std::vector<std::byte> packed(static_cast<std::size_t>(bytes));
    source.pack(static_cast<const std::byte*>(from), packed.data(), bytes);
    destination.unpack(packed.data(), static_cast<std::byte*>(to), bytes);
  }
  return from_count * source.size() > bytes ? MPI_ERR_TRUNCATE : MPI_SUCCESS;
}

void checked_apply(const smpi::Op* op, const void* in, void* in_out, const int* count, MPI_Datatype type) {
  const LibraryCall call(__builtin_return_address(0));
  tick_off("a reduction");
  const TypeRecord& description = record_of(type);
  const TypeMap& map = description.map;
  const std::int64_t bytes = *count * map.size();
  if (running->is_checked()) {
    watch::checked_memory().check_elements(in, map, bytes, {false, "reduces from", running, running->site});
    watch::checked_memory().check_elements(in_out, map, bytes, {true, "reduces into", running, running->site});
  }
  if (flow::is_on) flow::moves(Move::Type::reduce, in, map, in_out, map, bytes);
  if (description.trimmed_pair != nullptr && (op == MPI_MAXLOC || op == MPI_MINLOC)) {
    // SimGrid's own would copy the padding too, which may lie past the end of the buffer.
    auto* right = static_cast<std::byte*>(in_out);
    fold(op == MPI_MAXLOC ? Op::maxloc : Op::minloc, *description.trimmed_pair, static_cast<const std::byte*>(in),
         right, right, *count);
  } else {
    const Scoped in_op(running->is_in_op, true);
    op->apply(in, in_out, count, type);
  }
}

void repair_datatypes() {
  locate_fields();
  for (const Scalar& scalar : c_scalars())
    type_records[handle_of(scalar)] = {TypeMap(scalar), nullptr, 1, handle_of(scalar), true, &scalar, scalar.mpi_name};
  using smpi::Datatype;
  hook_constructor<&Datatype::create_contiguous, &contiguous>();
  hook_constructor<&Datatype::create_vector, &vector>();
  hook_constructor<&Datatype::create_hvector, &hvector>();
  hook_constructor<&Datatype::create_indexed, &indexed>();
  hook_constructor<&Datatype::create_hindexed, &hindexed>();
  hook_constructor<&Datatype::create_struct, &structure>();
  hook_constructor<&Datatype::create_resized, &resized>();
  hook_packing<Datatype>();
  hook_packing<smpi::Type_Contiguous>();
  hook_packing<smpi::Type_Hvector>();
  hook_packing<smpi::Type_Hindexed>();
  hook_packing<smpi::Type_Struct>();
  hook_clone<smpi::Type_Vector>();
  hook_clone<smpi::Type_Indexed>();
  hook_destructor<&destroy_datatype>();
  hook_destructor<&delete_datatype>();
  hook(&Datatype::copy, &checked_copy);
  hook(&smpi::Op::apply, &checked_apply);
}

void give_pair_types_their_standard_size() {
  for (const Scalar& scalar : c_scalars()) {
    if (scalar.group == TypeGroup::pair) adopt(handle_of(scalar), standard_map_of(scalar), &scalar);
  }
}

}  // namespace collcheck::sim
