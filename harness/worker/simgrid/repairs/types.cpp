// Datatypes of loaded code: how they are made and described, what they measure, and MPI_Pack.

#include <limits>
#include <numeric>

#include "worker/call/mpi_handles.hpp"
#include "worker/simgrid/repairs/repairs.hpp"

namespace collcheck::sim::repaired {

using smpi::Datatype;
using Integers = std::span<const int>;

std::vector<int> joined(std::initializer_list<Integers> lists) {
  std::vector<int> all;
  for (const Integers list : lists) append(all, list);
  return all;
}

template <class T>
std::vector<T> copy_of(const T* list, int length) {
  const std::span<const T> checked = checked_list(list, length);
  return {checked.begin(), checked.end()};
}

// Takes the return code of the constructor that has set `*made`.
int record(int code, const MPI_Datatype* made, TypeContents contents) {
  if (code != MPI_SUCCESS) return code;
  TypeRecord& own = record_of(*made);
  own.handles = 1;
  own.element = contents.members.empty() ? MPI_BYTE : record_of(contents.members.front()).element;
  for (MPI_Datatype member : contents.members) {
    member->ref();
    if (record_of(member).element != own.element) own.element = nullptr;
  }
  own.contents = std::move(contents);
  return MPI_SUCCESS;
}

int Type_contiguous(int count, MPI_Datatype old, MPI_Datatype* made) {
  return record(PMPI_Type_contiguous(count, old, made), made, {MPI_COMBINER_CONTIGUOUS, {count}, {}, {old}});
}

int Type_vector(int count, int length, int stride, MPI_Datatype old, MPI_Datatype* made) {
  return record(PMPI_Type_vector(count, length, stride, old, made), made,
                {MPI_COMBINER_VECTOR, {count, length, stride}, {}, {old}});
}

int Type_create_hvector(int count, int length, MPI_Aint stride, MPI_Datatype old, MPI_Datatype* made) {
  require(count >= 0 && length >= 0, "with a negative count");
  return record(PMPI_Type_create_hvector(count, length, stride, old, made), made,
                {MPI_COMBINER_HVECTOR, {count, length}, {stride}, {old}});
}

int Type_indexed(int count, const int* lengths, const int* indices, MPI_Datatype old, MPI_Datatype* made) {
  const std::vector integers = joined({{&count, 1}, checked_list(lengths, count), checked_list(indices, count)});
  return record(PMPI_Type_indexed(count, lengths, indices, old, made), made,
                {MPI_COMBINER_INDEXED, integers, {}, {old}});
}

int Type_create_hindexed(int count, const int* lengths, const MPI_Aint* offsets, MPI_Datatype old, MPI_Datatype* made) {
  const TypeContents contents{
      MPI_COMBINER_HINDEXED, joined({{&count, 1}, checked_list(lengths, count)}), copy_of(offsets, count), {old}};
  return record(PMPI_Type_create_hindexed(count, lengths, offsets, old, made), made, contents);
}

// SimGrid's own two overflow their array of lengths when the length is 0.
int Type_create_indexed_block(int count, int length, const int* indices, MPI_Datatype old, MPI_Datatype* made) {
  const std::vector integers = joined({{&count, 1}, {&length, 1}, checked_list(indices, count)});
  const std::vector lengths(static_cast<std::size_t>(count), length);
  return record(PMPI_Type_indexed(count, lengths.data(), indices, old, made), made,
                {MPI_COMBINER_INDEXED_BLOCK, integers, {}, {old}});
}

int Type_create_hindexed_block(int count, int length, const MPI_Aint* offsets, MPI_Datatype old, MPI_Datatype* made) {
  const TypeContents contents{MPI_COMBINER_HINDEXED_BLOCK, {count, length}, copy_of(offsets, count), {old}};
  const std::vector lengths(static_cast<std::size_t>(count), length);
  return record(PMPI_Type_create_hindexed(count, lengths.data(), offsets, old, made), made, contents);
}

int Type_create_struct(int count, const int* lengths, const MPI_Aint* offsets, const MPI_Datatype* olds,
                       MPI_Datatype* made) {
  const TypeContents contents{MPI_COMBINER_STRUCT, joined({{&count, 1}, checked_list(lengths, count)}),
                              copy_of(offsets, count), copy_of(olds, count)};
  for (MPI_Datatype member : contents.members) {
    if (member == MPI_LB || member == MPI_UB) cannot_simulate("MPI_LB and MPI_UB, which MPI 3.0 has removed");
  }
  return record(PMPI_Type_create_struct(count, lengths, offsets, olds, made), made, contents);
}

// The names of MPI 1.
auto* Type_hvector = &Type_create_hvector;
auto* Type_hindexed = &Type_create_hindexed;
auto* Type_struct = &Type_create_struct;

int Type_create_resized(MPI_Datatype old, MPI_Aint lb, MPI_Aint extent, MPI_Datatype* made) {
  return record(PMPI_Type_create_resized(old, lb, extent, made), made, {MPI_COMBINER_RESIZED, {}, {lb, extent}, {old}});
}

int Type_dup(MPI_Datatype old, MPI_Datatype* made) {
  record(PMPI_Type_dup(old, made), made, {MPI_COMBINER_DUP, {}, {}, {old}});
  record_of(*made).is_plain = record_of(old).is_plain;
  return copy_attributes(old, *made);
}

// The part that a type takes of one dimension of an array.
struct Stretches {
  std::vector<int> lengths;
  std::vector<int> starts;
};

int part_of_array(Integers sizes, int order, const std::function<Stretches(std::size_t)>& part_of, MPI_Datatype old,
                  MPI_Datatype* made) {
  require(!sizes.empty(), "with no dimensions");
  require(order == MPI_ORDER_C || order == MPI_ORDER_FORTRAN, "with an unknown order");
  old->ref();
  for (std::size_t step = 0; step < sizes.size(); ++step) {
    const std::size_t dimension = order == MPI_ORDER_C ? sizes.size() - 1 - step : step;
    require(sizes[dimension] > 0, "with a size that is not positive");
    const Stretches part = part_of(dimension);
    MPI_Datatype row = MPI_DATATYPE_NULL;
    PMPI_Type_indexed(static_cast<int>(part.starts.size()), part.lengths.data(), part.starts.data(), old, &row);
    PMPI_Type_create_resized(row, 0, sizes[dimension] * map_of(old).extent(), made);
    Datatype::unref(row);
    Datatype::unref(std::exchange(old, *made));
  }
  return MPI_SUCCESS;
}

int Type_create_subarray(int dimensions, const int* sizes, const int* subsizes, const int* starts, int order,
                         MPI_Datatype old, MPI_Datatype* made) {
  const auto list = [&](const int* items) { return checked_list(items, dimensions); };
  const std::vector integers = joined({{&dimensions, 1}, list(sizes), list(subsizes), list(starts), {&order, 1}});
  const auto part_of = [&](std::size_t at) {
    require(subsizes[at] >= 0 && starts[at] >= 0 && starts[at] <= sizes[at] - subsizes[at],
            "with a part that is not inside the array");
    return Stretches{{subsizes[at]}, {starts[at]}};
  };
  return record(part_of_array(list(sizes), order, part_of, old, made), made,
                {MPI_COMBINER_SUBARRAY, integers, {}, {old}});
}

int Type_create_darray(int ranks, int rank, int dimensions, const int* sizes, const int* distributions,
                       const int* arguments, const int* grid, int order, MPI_Datatype old, MPI_Datatype* made) {
  const auto list = [&](const int* items) { return checked_list(items, dimensions); };
  const std::array head{ranks, rank, dimensions};
  const std::vector integers =
      joined({head, list(sizes), list(distributions), list(arguments), list(grid), {&order, 1}});
  const auto ranks_from = [&](std::size_t at) {
    return std::accumulate(grid + at, grid + dimensions, 1, std::multiplies());
  };
  require(ranks_from(0) == ranks && rank >= 0 && rank < ranks, "with a grid that does not fit the size and the rank");
  const auto part_of = [&](std::size_t at) {
    const int even = (sizes[at] + grid[at] - 1) / grid[at];
    const bool is_cyclic = distributions[at] == MPI_DISTRIBUTE_CYCLIC;
    // SimGrid's header gives the default a value that is also a legal length.
    if (arguments[at] == MPI_DISTRIBUTE_DFLT_DARG && arguments[at] > 0 && grid[at] > 1 &&
        (is_cyclic || even < arguments[at]))
      cannot_simulate("a way to tell MPI_DISTRIBUTE_DFLT_DARG from a block length of 3");
    const bool is_default = distributions[at] == MPI_DISTRIBUTE_NONE || arguments[at] == MPI_DISTRIBUTE_DFLT_DARG;
    const int length = !is_default ? arguments[at] : is_cyclic ? 1 : even;
    require(length >= (is_cyclic ? 1 : even), "with blocks that are too short");
    Stretches part;
    for (int start = rank / ranks_from(at + 1) % grid[at] * length; start < sizes[at]; start += grid[at] * length) {
      part.lengths.push_back(std::min(length, sizes[at] - start));
      part.starts.push_back(start);
    }
    return part;
  };
  return record(part_of_array(list(sizes), order, part_of, old, made), made,
                {MPI_COMBINER_DARRAY, integers, {}, {old}});
}

// SimGrid's own would spoil the type for the other handles too.
int Type_free(MPI_Datatype* type) {
  if (record_of(*type).handles == 1) end_properties(*type);
  --record_of(*type).handles;
  Datatype::unref(std::exchange(*type, MPI_DATATYPE_NULL));
  return MPI_SUCCESS;
}

int Type_get_envelope(MPI_Datatype type, int* integers, int* addresses, int* members, int* combiner) {
  const TypeContents& contents = record_of(type).contents;
  *integers = static_cast<int>(contents.integers.size());
  *addresses = static_cast<int>(contents.addresses.size());
  *members = static_cast<int>(contents.members.size());
  return give(contents.combiner, combiner);
}

// The derived members are the caller's to free.
int Type_get_contents(MPI_Datatype type, int most_integers, int most_addresses, int most_members, int* integers,
                      MPI_Aint* addresses, MPI_Datatype* members) {
  const TypeContents& contents = record_of(type).contents;
  require(contents.combiner != MPI_COMBINER_NAMED, "with a predefined datatype");
  give_list(contents.integers, most_integers, integers);
  give_list(contents.addresses, most_addresses, addresses);
  give_list(contents.members, most_members, members);
  for (MPI_Datatype member : contents.members) {
    if (record_of(member).contents.combiner == MPI_COMBINER_NAMED) continue;
    member->ref();
    ++record_of(member).handles;
  }
  return MPI_SUCCESS;
}

template <class Number>
Number or_undefined(std::int64_t value) {
  return value <= std::numeric_limits<Number>::max() ? static_cast<Number>(value) : MPI_UNDEFINED;
}

template <class Number>
int get_size(MPI_Datatype type, Number* bytes) {
  return give(or_undefined<Number>(map_of(type).size()), bytes);
}

template <class Number, bool IsTrue>
int get_extent(MPI_Datatype type, Number* lb, Number* bytes) {
  const TypeMap& map = map_of(type);
  *lb = IsTrue ? map.data_range(1).low : map.lb();
  return give(IsTrue ? map.data_range(1).size() : map.extent(), bytes);
}

auto* Type_size = &get_size<int>;
auto* Type_size_x = &get_size<MPI_Count>;
auto* Type_get_extent = &get_extent<MPI_Aint, false>;
auto* Type_get_extent_x = &get_extent<MPI_Count, false>;
auto* Type_get_true_extent = &get_extent<MPI_Aint, true>;
auto* Type_get_true_extent_x = &get_extent<MPI_Count, true>;

int Type_match_size(int type_class, int bytes, MPI_Datatype* type) {
  const TypeGroup group = type_class == MPI_TYPECLASS_INTEGER ? TypeGroup::integer
                          : type_class == MPI_TYPECLASS_REAL  ? TypeGroup::floating
                                                              : TypeGroup::complex;
  const auto fits = [&](const Scalar& scalar) { return scalar.group == group && scalar.size == bytes; };
  const auto found = std::ranges::find_if(c_scalars(), fits);
  require(found != c_scalars().end(), "with a size that no datatype has");
  return give(handle_of(*found), type);
}

int Get_count(const MPI_Status* status, MPI_Datatype type, int* count) {
  const std::int64_t bytes = status->count;
  const std::int64_t each = map_of(type).size();
  return give(each == 0 ? 0 : bytes % each != 0 ? MPI_UNDEFINED : static_cast<int>(bytes / each), count);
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
  return give(static_cast<int>(bytes), &checked_result(status).count);
}

auto* Get_elements = &get_elements<int>;
auto* Get_elements_x = &get_elements<MPI_Count>;
auto* Status_set_elements = &set_elements<int>;
auto* Status_set_elements_x = &set_elements<MPI_Count>;

int Reduce_local(const void* in, void* in_out, int count, MPI_Datatype type, MPI_Op op) {
  checked_apply(op, origin_of(in), origin_of(in_out), &count, type);
  return MPI_SUCCESS;
}

int Pack_size(int count, MPI_Datatype type, MPI_Comm /*comm*/, int* bytes) {
  require(count >= 0, "with a negative count");
  return give(or_undefined<int>(count * map_of(type).size()), bytes);
}

int Pack(const void* from, int count, MPI_Datatype type, void* packed, int /*room*/, int* position, MPI_Comm /*comm*/) {
  const int bytes = static_cast<int>(count * map_of(type).size());
  std::byte* place = origin_of(packed) + std::exchange(*position, *position + bytes);
  return bytes == 0 ? MPI_SUCCESS : checked_copy(origin_of(from), count, type, place, bytes, MPI_PACKED);
}

int Unpack(const void* packed, int /*room*/, int* position, void* to, int count, MPI_Datatype type, MPI_Comm /*comm*/) {
  const int bytes = static_cast<int>(count * map_of(type).size());
  const std::byte* place = origin_of(packed) + std::exchange(*position, *position + bytes);
  return bytes == 0 ? MPI_SUCCESS : checked_copy(place, bytes, MPI_PACKED, origin_of(to), count, type);
}

}  // namespace collcheck::sim::repaired
