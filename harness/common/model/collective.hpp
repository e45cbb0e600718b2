// The one table of collectives. Each is a list of edges from senders to receivers (pattern.hpp). A receiver either
// keeps what arrives side by side, or folds it with an op.
#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/pattern.hpp"

namespace collcheck {

// The parameters of the MPI functions. A `buffer`, `count` or `datatype` serves for both directions.
enum class Parameter {
  sendbuf,
  sendcount,
  sendcounts,
  sdispls,
  sendtype,
  sendtypes,
  recvbuf,
  recvcount,
  recvcounts,
  rdispls,
  recvtype,
  recvtypes,
  buffer,
  count,
  datatype,
  op,
  root,
  comm
};

struct ParameterList {
  std::array<Parameter, 9> items{};
  std::size_t length = 0;
  unsigned members = 0;  // a bit for each, since workers ask for every block

  constexpr ParameterList(std::initializer_list<Parameter> list) : length(list.size()) {
    std::copy(list.begin(), list.end(), items.begin());
    for (const Parameter each : list) members |= 1U << static_cast<int>(each);
  }
  [[nodiscard]] constexpr const Parameter* begin() const { return items.data(); }
  [[nodiscard]] constexpr const Parameter* end() const { return items.data() + length; }
};

// The ranks on which a direction's arguments are significant.
enum class Who { nobody, root, others, all };

// A buffer holds a single block, or one for each peer or neighbour.
enum class Holds { one, each };

// Who may pass MPI_IN_PLACE, and for which buffer.
enum class InPlace { never, root_for_send, all_for_send, root_for_receive };

// The communicators on which a collective is defined.
enum class Scope { any, intracommunicator, topology };

struct Direction {
  Who who;
  Holds holds;

  [[nodiscard]] constexpr int blocks(int ranks) const { return holds == Holds::each ? ranks : 1; }
};

struct Collective {
  std::string_view name;
  Direction send;
  Direction receive;
  Wiring wiring;
  InPlace in_place;
  ParameterList parameters;
  Scope scope = Scope::any;

  [[nodiscard]] constexpr const Direction& direction(Side side) const { return side == Side::send ? send : receive; }
  [[nodiscard]] constexpr bool is_neighbourhood() const { return scope == Scope::topology; }
  [[nodiscard]] constexpr bool takes(Parameter parameter) const {
    return (parameters.members >> static_cast<int>(parameter) & 1) != 0;
  }
  [[nodiscard]] constexpr bool moves_data() const { return send.who != Who::nobody; }
  [[nodiscard]] constexpr bool has_root() const { return takes(Parameter::root); }
  [[nodiscard]] constexpr bool reduces() const { return takes(Parameter::op); }
  [[nodiscard]] constexpr bool is_ragged() const {
    return takes(Parameter::sendcounts) || takes(Parameter::recvcounts);
  }
  [[nodiscard]] constexpr bool has_displacements() const {
    return takes(Parameter::sdispls) || takes(Parameter::rdispls);
  }
  [[nodiscard]] Pattern pattern(const CommShape& shape, int root) const {
    return {wiring::between_peers(wiring(shape, root), shape), send.holds == Holds::each, receive.holds == Holds::each};
  }
  [[nodiscard]] constexpr bool has_type_lists() const { return takes(Parameter::sendtypes); }

  // They are MPI_Aint, even where the counts are int.
  [[nodiscard]] constexpr bool has_wide_displacements() const { return is_neighbourhood() && has_type_lists(); }
};

inline constexpr auto collectives = [] {
  using enum Parameter;
  using namespace wiring;
  constexpr Direction none{Who::nobody, Holds::one};
  constexpr Direction root_one{Who::root, Holds::one};
  constexpr Direction root_each{Who::root, Holds::each};
  constexpr Direction others_one{Who::others, Holds::one};
  constexpr Direction all_one{Who::all, Holds::one};
  constexpr Direction all_each{Who::all, Holds::each};
  // clang-format off
  return std::to_array<Collective>({
      {"barrier", none, none, all_to_all, InPlace::never, {comm}},
      {"bcast", root_one, others_one, root_to_others, InPlace::never,
       {buffer, count, datatype, root, comm}},
      {"gather", all_one, root_each, all_to_root, InPlace::root_for_send,
       {sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root, comm}},
      {"gatherv", all_one, root_each, all_to_root, InPlace::root_for_send,
       {sendbuf, sendcount, sendtype, recvbuf, recvcounts, rdispls, recvtype, root, comm}},
      {"scatter", root_each, all_one, root_to_all, InPlace::root_for_receive,
       {sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root, comm}},
      {"scatterv", root_each, all_one, root_to_all, InPlace::root_for_receive,
       {sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcount, recvtype, root, comm}},
      {"allgather", all_one, all_each, all_to_all, InPlace::all_for_send,
       {sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm}},
      {"allgatherv", all_one, all_each, all_to_all, InPlace::all_for_send,
       {sendbuf, sendcount, sendtype, recvbuf, recvcounts, rdispls, recvtype, comm}},
      {"alltoall", all_each, all_each, all_to_all, InPlace::all_for_send,
       {sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm}},
      {"alltoallv", all_each, all_each, all_to_all, InPlace::all_for_send,
       {sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts, rdispls, recvtype, comm}},
      {"alltoallw", all_each, all_each, all_to_all, InPlace::all_for_send,
       {sendbuf, sendcounts, sdispls, sendtypes, recvbuf, recvcounts, rdispls, recvtypes, comm}},
      {"reduce", all_one, root_one, all_to_root, InPlace::root_for_send,
       {sendbuf, recvbuf, count, datatype, op, root, comm}},
      {"allreduce", all_one, all_one, all_to_all, InPlace::all_for_send,
       {sendbuf, recvbuf, count, datatype, op, comm}},
      {"reduce_scatter", all_each, all_one, all_to_all, InPlace::all_for_send,
       {sendbuf, recvbuf, recvcounts, datatype, op, comm}},
      {"reduce_scatter_block", all_each, all_one, all_to_all, InPlace::all_for_send,
       {sendbuf, recvbuf, count, datatype, op, comm}},
      {"scan", all_one, all_one, all_up_to_self, InPlace::all_for_send,
       {sendbuf, recvbuf, count, datatype, op, comm}, Scope::intracommunicator},
      {"exscan", all_one, all_one, all_below_self, InPlace::all_for_send,
       {sendbuf, recvbuf, count, datatype, op, comm}, Scope::intracommunicator},
      {"neighbor_allgather", all_one, all_each, to_neighbours, InPlace::never,
       {sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm}, Scope::topology},
      {"neighbor_allgatherv", all_one, all_each, to_neighbours, InPlace::never,
       {sendbuf, sendcount, sendtype, recvbuf, recvcounts, rdispls, recvtype, comm}, Scope::topology},
      {"neighbor_alltoall", all_each, all_each, to_neighbours, InPlace::never,
       {sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm}, Scope::topology},
      {"neighbor_alltoallv", all_each, all_each, to_neighbours, InPlace::never,
       {sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts, rdispls, recvtype, comm}, Scope::topology},
      {"neighbor_alltoallw", all_each, all_each, to_neighbours, InPlace::never,
       {sendbuf, sendcounts, sdispls, sendtypes, recvbuf, recvcounts, rdispls, recvtypes, comm}, Scope::topology},
  });
  // clang-format on
}();

// The rows ahead of the neighbourhood collectives. They need no topology, and SimGrid has just these.
inline constexpr std::span<const Collective> classic_collectives(
    collectives.data(), static_cast<std::size_t>(std::ranges::count_if(collectives, [](const Collective& row) {
      return !row.is_neighbourhood();
    })));

constexpr bool includes(Who who, int rank, int root) {
  return who == Who::all || (who == Who::root && rank == root) || (who == Who::others && rank != root);
}

// MPI_Allreduce, MPI_Iallreduce, MPI_Allreduce_init.
enum class Form { blocking, nonblocking, persistent };

// One MPI function.
struct Operation {
  const Collective* collective = collectives.data();
  Form form = Form::blocking;

  static Operation named(std::string_view name);
  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::string mpi_name() const;
  [[nodiscard]] std::size_t row() const { return static_cast<std::size_t>(collective - collectives.data()); }
  const Collective* operator->() const { return collective; }
  bool operator==(const Operation&) const = default;
};

// By form, and then in the order of the table.
const std::vector<Operation>& all_operations();

}  // namespace collcheck
