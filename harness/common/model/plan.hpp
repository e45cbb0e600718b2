// What the ranks do in a case, as plain values. A worker carries the plan out, and `export` prints it as C.
#pragma once

#include <cstdint>
#include <vector>

#include "common/model/layout.hpp"

namespace collcheck {

// A step of every rank. It points into the case.
struct RankStep {
  enum class Does {
    call,           // makes an earlier call; a nonblocking one stays pending
    round,          // makes the case's own call `times` times, and then completes all that are pending, oldest first
    post_receives,  // of the application's own traffic, with wildcards
    post_sends,     // of that traffic: `traffic_mark` to itself and to the ranks after it
    await_traffic,
  };
  Does does;
  const Call* call = nullptr;
  int times = 0;
  int calls_before = 0;     // on the same communicator
  int requests_before = 0;  // how many of those are pending
};

constexpr int traffic_mark = 0x7AFF1C;

struct RankPlan {
  explicit RankPlan(const Case& c);

  std::vector<RankStep> steps;  // on each of the case's communicators in turn
  std::vector<Datatype> types;  // of their calls, in order and with repeats
  int calls = 0;                // that they make
  int requests = 0;             // of nonblocking calls, all pending at once
  int traffic_peers;            // how many messages of its own a rank sends, and receives
  int late_rank;                // enters each call long after the others; -1 for none
};

// By how many latencies of a message the rank puts off call number `index`, in a case with `timing`.
int jitter(const Case& c, int rank, std::int64_t index);

constexpr bool is_polling(Completion style) { return style >= Completion::test; }

// What the ranks make of their communicator before the first step, and the two lists that one of them passes for it.
struct Shaping {
  enum class Into { nothing, duplicate, two_groups, grid, graph, distributed_graph };
  Into into = Into::nothing;
  std::vector<int> first;   // a grid's sizes; where each rank's neighbours end in a graph; or the rank's sources
  std::vector<int> second;  // a grid's periods; all ranks' neighbours in a row; or the rank's destinations
};
Shaping shaping_of(const Case& c, int rank);
constexpr int intercomm_tag = 7;

// One side of a call, as one rank passes it. RankBuffers says which buffers are null.
struct SideArguments {
  enum class Junk { none, null_type, wrong_type };  // a wrong type is MPI_DOUBLE, or MPI_CHAR in place of that
  std::int64_t count;
  const Datatype* type;
  Junk junk = Junk::none;     // with junk, `count` is wrong too
  std::vector<Block> listed;  // what the side's arrays of counts, displacements and types describe
  bool has_arrays = false;    // otherwise they are null, if the collective takes any
};
// `layout` is that of the rank's buffer on that side.
SideArguments side_arguments(const Case& c, const Call& call, int rank, Side side, const Layout& layout);

// The bytes by which a buffer lies past an address that suits any type.
std::int64_t buffer_lead(const Case& c, const Call& call);

// Whether the rank passes MPI_BOTTOM for a side, and the buffer's address in its type.
inline bool is_at_bottom(const Case& c, const Call& call, bool has_buffer, const SideArguments& side) {
  return c.buffers == Placement::bottom && &call == &c.call && has_buffer && side.junk == SideArguments::Junk::none;
}

// A rank among the caller's peers, or one of these two in the root's own group of an intercommunicator.
int root_argument(const Call& call, const CommShape& shape, int rank);
constexpr int root_is_self = -1;
constexpr int root_is_beside = -2;

}  // namespace collcheck
