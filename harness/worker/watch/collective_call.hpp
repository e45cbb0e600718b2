// The arguments of one rank's call of a collective, as blocks of data and the edges along which they travel.
#pragma once

#include <list>
#include <vector>

#include "worker/call/arguments.hpp"
#include "worker/watch/library.hpp"

namespace collcheck::watch {

struct Piece {
  std::byte* address = nullptr;
  std::int64_t count = 0;
  MPI_Datatype type = MPI_BYTE;
};

// One side's arguments. Its lists are null where the function has none.
struct Blocks {
  const void* buffer = nullptr;
  std::int64_t count = 0;
  MPI_Datatype type = MPI_BYTE;
  const int* counts = nullptr;
  const int* displacements = nullptr;
  const MPI_Datatype* types = nullptr;
  bool has_wide_counts = false;
  bool has_wide_displacements = false;

  [[nodiscard]] std::int64_t count_at(int block) const;
  [[nodiscard]] Piece at(int block) const;
};

class CollectiveCall {
 public:
  CollectiveCall(const Collective& its_collective, const Arguments& arguments);

  // As the shape numbers ranks, with this rank's group first.
  [[nodiscard]] std::vector<Edge> edges_on(Side side) const;
  [[nodiscard]] int peer_of(int rank) const { return comm.remote_size > 0 ? rank - comm.size : rank; }

  [[nodiscard]] bool is_significant(Side side) const;
  [[nodiscard]] bool is_in_place(Side side) const;

  // Where a rank's block stays as it is, instead of going from one of its buffers to the other.
  [[nodiscard]] bool keeps_own_block() const {
    return !collective.reduces() && (is_in_place(Side::send) || is_in_place(Side::receive));
  }

  // For MPI_IN_PLACE, the input is where the standard says.
  [[nodiscard]] Blocks blocks_on(Side side) const;
  [[nodiscard]] Piece piece_on(Side side, const Edge& edge) const;

  const Collective& collective;
  Arguments given;
  CommFacts comm;
};

// A collective in its plainest form: a message along each edge, and then the operands folded in rank order. An engine
// sends and receives, and says how to copy and to apply an op.
class PlainCollective {
 public:
  struct Transfer {
    Piece piece;
    int peer;
  };
  using Copy = void (*)(const Piece& from, const Piece& to);
  using Apply = void (*)(MPI_Op op, const Piece& in, const Piece& in_out);

  PlainCollective(const CollectiveCall& call, Copy copy, Apply apply);

  // Once every transfer is complete.
  void fold() const;

  std::vector<Transfer> receives;
  std::vector<Transfer> sends;

 private:
  Piece scratch_like(const Piece& piece);

  Copy copy_;
  Apply apply_;
  MPI_Op op_;
  Piece result_;  // of a reduction
  std::list<std::vector<std::byte>> scratch_;
};

}  // namespace collcheck::watch
