// The running case and its ranks, as the hooks see them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "worker/simgrid/hooks.hpp"
#include "worker/simgrid/internals.hpp"
#include "worker/watch/library.hpp"

namespace collcheck::sim {

using watch::Phase;

struct Transfer;

// For buffered sends. A message takes room in it until it meets its receive.
struct AttachedBuffer {
  void* address = nullptr;
  int size = 0;
  std::int64_t taken = 0;
};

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
  std::shared_ptr<Transfer> latest_probe;
  Transfer* starting = nullptr;
  int communicator = 0;  // the id of its latest call's

  LoadedMpi mpi;

  std::int64_t idle_yields = 0;  // its share of the world's
  std::int64_t idle_since = 0;   // the yield at which those began
  int shared_accesses = 0;       // since its last MPI call
  bool is_spinning = false;
  std::set<std::pair<const void*, const void*>>
      switched_at;  // in this call: a shared address, and the private one before
  std::uint64_t sends = 0;

  bool finished = false;  // it has made its calls and released what it kept
};

struct World : CaseRun {
  using CaseRun::CaseRun;

  bool has_in_place_call = false;
  std::deque<Rank> ranks;
  Board board;
  std::optional<Place> suspect;      // where loaded code has done what is legal, but explains a fault if one follows
  std::map<Resource, Rank*> makers;  // of the handles of stock code, which any rank may be the last to use
  std::int64_t idle_yields = 0;      // since the last message was posted, matched or completed
};

// Ranks take turns on one processor, so plain globals do. `running` is null while the simulation kernel runs.
inline World* world = nullptr;
inline Rank* running = nullptr;

// Returns the running rank's own count.
inline std::int64_t count_idle_yield() {
  const std::int64_t since = ++fired.yields - ++world->idle_yields;
  if (running == nullptr) return 0;
  if (std::exchange(running->idle_since, since) != since) running->idle_yields = 0;
  return ++running->idle_yields;
}

// After an injected failure, a rank that is left waiting is not to blame for what it holds.
inline bool is_judged(const Rank& rank) { return !world->gave_up || rank.finished; }

// Actor ids start at 1 in every world. Null for a wildcard.
inline Rank* rank_of_actor(aid_t actor) {
  return actor >= 1 && actor <= std::ssize(world->ranks) ? &world->ranks[static_cast<std::size_t>(actor - 1)] : nullptr;
}

// Null in a native run.
inline const std::unique_ptr<MemoryTool> memory_tool = find_memory_tool();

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
