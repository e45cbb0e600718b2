// The arguments of any collective, and type-safe ways into and out of functions with the signatures in the table.
#pragma once

#include <mpi.h>

#include <array>
#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>

#include "common/model/collective.hpp"

namespace collcheck {

// The counts of a large-count function, as MPI_Count.
struct LargeCounts {
  std::int64_t sendcount = 0;
  std::int64_t recvcount = 0;
  std::int64_t count = 0;
};

// Where the function takes arrays of MPI_Count or MPI_Aint, the pointers to int point to those.
struct Arguments {
  const void* sendbuf = nullptr;
  int sendcount = 0;
  const int* sendcounts = nullptr;
  const int* sdispls = nullptr;
  MPI_Datatype sendtype = MPI_DATATYPE_NULL;
  const MPI_Datatype* sendtypes = nullptr;
  void* recvbuf = nullptr;
  int recvcount = 0;
  const int* recvcounts = nullptr;
  const int* rdispls = nullptr;
  MPI_Datatype recvtype = MPI_DATATYPE_NULL;
  const MPI_Datatype* recvtypes = nullptr;
  void* buffer = nullptr;
  int count = 0;
  MPI_Datatype datatype = MPI_DATATYPE_NULL;
  MPI_Op op = MPI_OP_NULL;
  int root = 0;
  MPI_Comm comm = MPI_COMM_NULL;
  std::optional<LargeCounts> large;
};

namespace signature {

// In the order of Parameter.
inline constexpr std::tuple members = {
    &Arguments::sendbuf,   &Arguments::sendcount, &Arguments::sendcounts, &Arguments::sdispls,    &Arguments::sendtype,
    &Arguments::sendtypes, &Arguments::recvbuf,   &Arguments::recvcount,  &Arguments::recvcounts, &Arguments::rdispls,
    &Arguments::recvtype,  &Arguments::recvtypes, &Arguments::buffer,     &Arguments::count,      &Arguments::datatype,
    &Arguments::op,        &Arguments::root,      &Arguments::comm};

template <std::size_t Row, std::size_t Position>
inline constexpr auto member = std::get<static_cast<std::size_t>(collectives[Row].parameters.items[Position])>(members);

template <std::size_t Row, std::size_t Position>
using Type = std::remove_reference_t<decltype(std::declval<Arguments&>().*member<Row, Position>)>;

template <std::size_t Row, std::size_t Position>
auto large_value(const Arguments& arguments, const LargeCounts& large) {
  constexpr Parameter parameter = collectives[Row].parameters.items[Position];
  if constexpr (parameter == Parameter::sendcount || parameter == Parameter::recvcount ||
                parameter == Parameter::count) {
    return parameter == Parameter::count       ? large.count
           : parameter == Parameter::sendcount ? large.sendcount
                                               : large.recvcount;
  } else {
    return arguments.*member<Row, Position>;
  }
}

// An argument has 64 bits of room on this processor. With all of them set, the function may take a wider integer.
template <class Value>
using Widened = std::conditional_t<std::is_same_v<Value, int>, std::int64_t, Value>;

template <class... Values>
int call_with(void* function, Values... values) {
  return reinterpret_cast<int (*)(Widened<Values>...)>(function)(values...);
}

template <std::size_t Row, class Positions = std::make_index_sequence<collectives[Row].parameters.length>>
struct Of;

template <std::size_t Row, std::size_t... Position>
struct Of<Row, std::index_sequence<Position...>> {
  template <class... Extra>
  static int call(void* function, const Arguments& arguments, Extra... extra) {
    if (arguments.large)
      return call_with(function, large_value<Row, Position>(arguments, *arguments.large)..., extra...);
    return call_with(function, arguments.*member<Row, Position>..., extra...);
  }

  template <auto Handler, class... Extra>
  static int entry(Type<Row, Position>... values, Extra... extra) {
    Arguments arguments;
    ((arguments.*member<Row, Position> = values), ...);
    return Handler(collectives[Row], arguments, __builtin_return_address(0), extra...);
  }
};

using Rows = std::make_index_sequence<collectives.size()>;

}  // namespace signature

// Calls `function`, which takes the collective's parameters and then `extra`.
template <class... Extra>
int call_collective(const Collective& collective, void* function, const Arguments& arguments, Extra... extra) {
  static constexpr auto callers = []<std::size_t... Row>(std::index_sequence<Row...>) {
    return std::array{&signature::Of<Row>::template call<Extra...>...};
  }
  (signature::Rows());
  return callers.at(Operation{&collective}.row())(function, arguments, extra...);
}

// A function with the collective's parameters and then `Extra`, which calls
// Handler(collective, arguments, return address, extra...).
template <auto Handler, class... Extra>
void* collective_entry(const Collective& collective) {
  static const auto entries = []<std::size_t... Row>(std::index_sequence<Row...>) {
    return std::array{reinterpret_cast<void*>(&signature::Of<Row>::template entry<Handler, Extra...>)...};
  }
  (signature::Rows());
  return entries.at(Operation{&collective}.row());
}

}  // namespace collcheck
