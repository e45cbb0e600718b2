// MPI handles for the model's datatypes.
#include "worker/call/mpi_handles.hpp"

#include <fmt/core.h>

#include <list>

// Open MPI names these only if its Fortran compiler has them.
#ifndef MPI_INTEGER1
#define MPI_INTEGER1 MPI_DATATYPE_NULL
#define MPI_INTEGER2 MPI_DATATYPE_NULL
#define MPI_INTEGER4 MPI_DATATYPE_NULL
#define MPI_INTEGER8 MPI_DATATYPE_NULL
#define MPI_REAL4 MPI_DATATYPE_NULL
#define MPI_REAL8 MPI_DATATYPE_NULL
#define MPI_COMPLEX8 MPI_DATATYPE_NULL
#define MPI_COMPLEX16 MPI_DATATYPE_NULL
#endif
#ifndef MPI_REAL16
#define MPI_REAL16 MPI_DATATYPE_NULL
#define MPI_COMPLEX32 MPI_DATATYPE_NULL
#endif

namespace collcheck {
namespace {

MPI_Datatype construct(const Recipe& recipe) {
  std::list<TypeHandle> owners;
  std::vector<MPI_Datatype> members;
  for (const Datatype& member : recipe.members) members.push_back(owners.emplace_back(member).get());
  const auto number = [&](std::size_t index) { return static_cast<int>(recipe.numbers[index]); };
  std::vector<int> lengths;
  std::vector<int> indices;
  for (std::size_t i = 0; i + 1 < recipe.numbers.size(); i += 2) {
    lengths.push_back(number(i));
    indices.push_back(number(i + 1));
  }
  const std::vector<MPI_Aint> addresses(indices.begin(), indices.end());
  const int blocks = static_cast<int>(lengths.size());

  MPI_Datatype made = MPI_DATATYPE_NULL;
  using enum Constructor;
  const Constructor how = recipe.constructor;
  if (how == contiguous) MPI_Type_contiguous(number(0), members[0], &made);
  if (how == vector) MPI_Type_vector(number(0), number(1), number(2), members[0], &made);
  if (how == hvector) MPI_Type_create_hvector(number(0), number(1), number(2), members[0], &made);
  if (how == indexed) MPI_Type_indexed(blocks, lengths.data(), indices.data(), members[0], &made);
  if (how == hindexed) MPI_Type_create_hindexed(blocks, lengths.data(), addresses.data(), members[0], &made);
  if (how == structure) MPI_Type_create_struct(blocks, lengths.data(), addresses.data(), members.data(), &made);
  if (how == resized) MPI_Type_create_resized(members[0], number(0), number(1), &made);
  MPI_Type_commit(&made);
  return made;
}

// A library need not copy the padding of a long double.
void clear_padding(const TypeMap& map, std::vector<std::byte>& packed, std::byte* spread) {
  std::byte* next = packed.data();
  map.for_each_run(std::ssize(packed), [&](const ScalarRun& run) {
    for (std::int64_t element = 0; element < run.bytes(); element += run.scalar->size) {
      for (const Field& field : run.scalar->fields) {
        const std::int64_t at = element + field.offset + field.value_bytes;
        std::fill_n(next + at, field.width - field.value_bytes, std::byte{});
        if (spread != nullptr) std::fill_n(spread + run.offset + at, field.width - field.value_bytes, std::byte{});
      }
    }
    next += run.bytes();
  });
}

}  // namespace

MPI_Datatype handle_of(const Scalar& scalar) {
#define COLLCHECK_HANDLE(handle, group, type) handle,
  static const std::vector<MPI_Datatype> handles = {COLLCHECK_SCALARS(COLLCHECK_HANDLE)
                                                        COLLCHECK_FORTRAN_SCALARS(COLLCHECK_HANDLE)};
#undef COLLCHECK_HANDLE
  return handles[&scalar - all_scalars().data()];
}

bool library_has(const Scalar& scalar) {
  if (!scalar.is_fortran) return true;
  int size = 0;
  if (handle_of(scalar) != MPI_DATATYPE_NULL) MPI_Type_size(handle_of(scalar), &size);
  return size == scalar.size;
}

TypeHandle::TypeHandle(const Datatype& type)
    : type_(type),
      handle_(type.is_derived() ? construct(type.recipe()) : handle_of(type.scalar())),
      owned_(type.is_derived()) {}

void TypeHandle::free() {
  MPI_Datatype copy = handle_;
  if (std::exchange(owned_, false)) MPI_Type_free(&copy);
}

std::optional<std::string> check_type_by_message(const Datatype& type, MPI_Datatype handle, MPI_Comm comm) {
  const TypeMap& map = type.map();
  MPI_Aint lb = 0;
  MPI_Aint extent = 0;
  MPI_Type_get_extent(handle, &lb, &extent);
  if (lb != map.lb() || extent != map.extent())
    return fmt::format("{} has lower bound {} and extent {}, but the library says {} and {}", type.text(), map.lb(),
                       map.extent(), lb, extent);
  if (map.size() == 0) return std::nullopt;

  constexpr int count = 3;  // SimGrid's own packing goes wrong from the second or third element on
  const int bytes = static_cast<int>(count * map.size());
  const ByteRange range = map.storage_range(count);
  std::vector<std::byte> packed(static_cast<std::size_t>(bytes));
  std::ranges::generate(packed, [next = 0]() mutable { return static_cast<std::byte>(1 + next++ % 251); });
  clear_padding(map, packed, nullptr);
  std::vector<std::byte> spread(static_cast<std::size_t>(range.size()));
  map.unpack(packed.data(), spread.data() - range.low, bytes);

  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  std::vector<std::byte> packed_back(packed.size());
  std::vector<std::byte> spread_back(spread.size());
  std::array<MPI_Request, 2> sends{};
  MPI_Isend(spread.data() - range.low, count, handle, rank, 0, comm, &sends.front());
  MPI_Isend(packed.data(), bytes, MPI_PACKED, rank, 1, comm, &sends.back());
  MPI_Recv(packed_back.data(), bytes, MPI_PACKED, rank, 0, comm, MPI_STATUS_IGNORE);
  MPI_Recv(spread_back.data() - range.low, count, handle, rank, 1, comm, MPI_STATUS_IGNORE);
  for (MPI_Request& send : sends) MPI_Wait(&send, MPI_STATUS_IGNORE);
  clear_padding(map, packed_back, spread_back.data() - range.low);
  if (packed_back == packed && spread_back == spread) return std::nullopt;
  return fmt::format("a plain message of {} x {} arrives wrong", count, type.text());
}

}  // namespace collcheck
