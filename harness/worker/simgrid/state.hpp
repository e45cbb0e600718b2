// The running case and its ranks, as the hooks see them.
#pragma once

#include <cmath>
#include <memory>

#include "common/basics/system_limits.hpp"
#include "shared.hpp"
#include "worker/simgrid/hooks.hpp"
#include "worker/simgrid/internals.hpp"
#include "worker/watch/library.hpp"

namespace collcheck::sim {

using watch::Phase;

struct Rank;

// For buffered sends. A message takes room in it until it meets its receive.
struct AttachedBuffer {
  void* address = nullptr;
  int size = 0;
  std::int64_t taken = 0;
};

// Of the messages with one communicator, source, destination and tag, which are received by their numbers.
struct MessageCounts {
  unsigned sent = 0;
  unsigned received = 0;
  std::set<unsigned> cancelled;  // SimGrid would keep all later ones waiting for these
};

// One of SimGrid's requests.
struct Transfer {
  Rank* rank = nullptr;  // the one that made the request
  Frames site;
  const std::byte* buffer = nullptr;
  const TypeMap* map = nullptr;  // the request keeps its type alive
  std::int64_t bytes = 0;
  std::int64_t matched_bytes = 0;
  aid_t peer = 0;
  int tag = 0;
  unsigned flags = 0;
  int message = -1;         // in the trace
  bool is_checked = false;  // made by the target, not by the application
  bool active = false;      // started, and not yet completed
  bool unmatched = false;   // started, and no peer has taken it up
  bool given_up = false;    // freed while active
  std::shared_ptr<AttachedBuffer> buffered_in = nullptr;
  const char* mpi_call = nullptr;
  std::shared_ptr<const TypeMap> packed_from = nullptr;
  const Transfer* matched_send = nullptr;  // until the receive is complete
  std::int64_t order = 0;
  std::int64_t call = 0;
  int communicator = 0;                          // its id
  std::int64_t polled_at = -1;                   // by the count of yields
  std::int64_t in_vain_since = -1;               // the progress after which a poll of it has failed for good
  const std::byte* first_byte = nullptr;         // of its data, if it has any
  std::pair<MessageCounts*, unsigned> number{};  // of a send
  bool is_cancelled = false;
  double arrives_at = INFINITY;  // by the simulated clock, once it has met its match

  // Of the recorded flow: its site, the sender, and where its message is among the values.
  int flow_site = -1;
  int flow_sender = -1;
  std::int64_t flow_values = -1;

  [[nodiscard]] const TypeMap& signature() const { return packed_from ? *packed_from : *map; }
  [[nodiscard]] bool sends() const { return (flags & request_flag::send) != 0; }
  [[nodiscard]] bool is_one_sided() const { return (flags & request_flag::one_sided) != 0; }
  [[nodiscard]] bool is_collective() const { return !sends() && !receives(); }
  [[nodiscard]] bool receives() const { return (flags & request_flag::receive) != 0; }
};

inline std::unordered_map<MPI_Request, Transfer> transfers_by_request;

inline Transfer* transfer_of(MPI_Request request) {
  const auto entry = transfers_by_request.find(request);
  return entry == transfers_by_request.end() ? nullptr : &entry->second;
}

// Whether SimGrid still holds a request, so that its state is not fit for another world.
[[nodiscard]] inline bool has_open_requests() { return !transfers_by_request.empty(); }

// What the MPI of loaded code keeps for a rank.
struct LoadedMpi {
  struct Clock {
    double start = 0;
    double lead = 0;  // over the simulator's
    double step = 0;
    std::int64_t world_step = -1;
  };
  struct AddedError {
    int error_class;
    std::string text;
  };

  const TypeMap* packed_from = nullptr;  // the type of the message that it is sending a packed copy of

  int probed_rank = 0;  // as its latest probe has named it
  std::shared_ptr<AttachedBuffer> attached;
  Clock clock;
  std::vector<AddedError> added_errors;
};

struct Rank : watch::Rank {
  int algorithm_result = 0;
  bool refused_behind_selector = false;

  std::span<const std::byte> latest_output;  // the receive buffer of the latest call
  std::vector<std::byte*> kept_arguments;    // made for entry=direct
  std::vector<Transfer*> transfers;          // started, and not yet completed
  std::vector<MPI_Request> freed_while_active;
  std::span<const MPI_Request> awaited;  // by the wait call that it is in
  std::optional<Transfer> latest_probe;
  Transfer* starting = nullptr;
  int communicator = 0;                  // the id of its latest call's
  std::optional<double> starting_since;  // while it is in a call that must be local

  LoadedMpi mpi;

  std::int64_t idle_yields = 0;  // its share of those since the yield below
  std::int64_t idle_since = 0;
  int shared_accesses = 0;  // since its last MPI call
  bool is_spinning = false;
  // Where it has lost its turn in this call: a shared address, and the private one before.
  std::set<std::pair<const void*, const void*>> switched_at;
  std::uint64_t sends = 0;

  bool finished = false;  // it has made its calls and released what it kept
};

// How often a rank has given up its turn, or has been spared that.
inline std::int64_t yields = 0;

struct World : CaseRun {
  using CaseRun::CaseRun;

  bool has_in_place_call = false;
  std::deque<Rank> ranks;
  Board board;
  std::optional<Place> suspect;      // where loaded code has done what is legal, but explains a fault if one follows
  std::map<Resource, Rank*> makers;  // of the handles of stock code, which any rank may be the last to use
  std::int64_t progress_at = yields;

  // Every wait for a message takes time, and so do polls and sleeps. So if no start has taken any, none has waited.
  bool has_a_start_taken_time = false;
};

// Ranks take turns on one processor, so plain globals do. `running` is null while the simulation kernel runs.
inline World* world = nullptr;
inline Rank* running = nullptr;

// By its rank in the case's communicator.
inline Rank& member(int rank) { return world->ranks[world->c.world_rank_of(rank)]; }

// After an injected failure, a rank that is left waiting is not to blame for what it holds.
inline bool is_judged(const Rank& rank) { return !world->gave_up || rank.finished; }

// Actor ids start at 1 in every world. Null for a wildcard.
inline Rank* rank_of_actor(aid_t actor) {
  return actor >= 1 && actor <= std::ssize(world->ranks) ? &world->ranks[actor - 1] : nullptr;
}

// Null in a native run.
inline const std::unique_ptr<MemoryTool> memory_tool = find_memory_tool();

// For scratch=shared.
inline alloc::SharedAllocator shared_buffers(address_share(1));
inline bool is_scratch_shared() { return world != nullptr && world->c.scratch == ScratchMode::shared; }

// For the parts that lie beneath the reporter.
Reporter& reporter();
inline Witness witness_of(const Rank* rank) { return {&reporter(), rank == nullptr ? -1 : rank->rank}; }

inline void note_stock_handle(Sort sort, const void* handle) {
  world->makers[{sort, watch::value_of(handle)}] = running;
  running->ledger.make({sort, watch::value_of(handle)}, *running);
}

inline void forget_stock_handle(Sort sort, const void* handle) {
  if (world == nullptr) return;
  if (const auto made = world->makers.extract({sort, watch::value_of(handle)}))
    made.mapped()->ledger.release(made.key());
}

}  // namespace collcheck::sim
