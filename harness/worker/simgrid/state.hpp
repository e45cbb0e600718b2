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

#include "allocation.hpp"
#include "common/model/case.hpp"
#include "common/protocol/protocol.hpp"
#include "failing.hpp"
#include "worker/misuse/footprint.hpp"
#include "worker/simgrid/internals.hpp"

namespace collcheck::sim {

using alloc::Frames;

enum class Phase {
  harness,  // collcheck's own set-up and checks: nothing here is the target's doing
  binding,  // in SimGrid's MPI function, outside the algorithm
  target,
};

struct Rank;
struct Transfer;

// A write into one of the caller's buffers.
struct Write {
  const std::byte* low;
  const std::byte* high;
  Frames site;
  bool has_gaps;
};

// What an MPI call does with a buffer.
struct Use {
  bool writes = false;
  MPI_Request request = MPI_REQUEST_NULL;  // that completes the call
  MPI_Win window = MPI_WIN_NULL;           // whose synchronisation with `target` does
  int target = 0;
  bool is_remote = false;  // the buffer is the target's
  MPI_Op atomic_op = MPI_OP_NULL;
  bool is_passive = false;  // under a lock
};

// A buffer that a pending call has borrowed.
struct Loan {
  Footprint bytes;
  Use use;
  const Rank* borrower;
  const char* call;
  Frames site;
  std::size_t fingerprint;
  bool is_given_up = false;  // its request was freed while active
};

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

  const char* call = "MPI";  // the one that it is in
  bool is_in_op = false;
  const TypeMap* packed_from = nullptr;  // the type of the message that it is sending a packed copy of
  std::deque<Loan> loans;
  // For reads and for writes: the latest stretches of memory that were found to be clear of loans.
  std::array<std::array<ByteRange, 4>, 2> clear_stretches{};
  std::unordered_set<MPI_Request> requests;
  std::map<MPI_Comm, MPI_Request> unfinished_duplicates;
  std::deque<const void*> retired_handles;
  std::shared_ptr<AttachedBuffer> attached;
  Clock clock;
  std::vector<AddedError> added_errors;
};

struct Rank {
  int world_rank = 0;
  int rank = -1;  // in the case's communicator
  Phase phase = Phase::harness;

  // Set while the checked code is inside a call of the library: where it made that call.
  const Frames* site = nullptr;

  int algorithm_depth = 0;
  int algorithm_result = 0;
  bool refused_behind_selector = false;
  Frames thrown_at;

  std::span<const std::byte> latest_output;  // the receive buffer of the latest call
  std::vector<std::byte*> kept_arguments;    // made for entry=direct
  std::vector<Transfer*> transfers;          // started, and not yet completed
  std::vector<MPI_Request> freed_while_active;
  std::span<const MPI_Request> awaited;  // by the wait call that it is in
  std::shared_ptr<Transfer> latest_probe;
  Transfer* starting = nullptr;
  int communicator = 0;  // the id of its latest call's
  std::vector<Write> writes;
  LoadedMpi mpi;
  std::array<alloc::FailureSchedule, 3> schedules;  // by Injection::Of
  std::set<std::uint64_t> failable_sites;           // those that the trace has
  std::vector<bool> has_taken;                      // for `paths`: by a branch's offset in the code
  std::vector<std::uint32_t> taken_branches;        // the same as a list
  std::uint64_t sends = 0;
  std::int64_t call = -1;  // the index of its latest call
  std::int64_t failed_call = -1;
  bool finished = false;  // it has made its calls and released what it kept

  [[nodiscard]] bool is_checked() const { return phase != Phase::harness; }
  alloc::FailureSchedule& schedule_for(Injection::Of of) { return schedules.at(static_cast<std::size_t>(of)); }
  [[nodiscard]] bool was_failed() const {
    return std::any_of(schedules.begin(), schedules.end(), std::mem_fn(&alloc::FailureSchedule::has_failed));
  }
  [[nodiscard]] Frames current_site() const { return site == nullptr ? Frames() : *site; }
};

struct World {
  const Case& c;
  const RunOptions& options;
  bool is_stock;
  bool has_in_place_call;
  std::deque<Rank> ranks;
  Trace trace;
  std::int64_t step = 0;
  std::int64_t idle_yields = 0;  // since the last message was posted, matched or completed
  bool gave_up = false;          // a rank refused the case or was failed on purpose, so its peers may be left waiting
};

// Ranks take turns on one processor, so plain globals do. `running` is null while the simulation kernel runs.
inline World* world = nullptr;
inline Rank* running = nullptr;

// After an injected failure, a rank that is left waiting is not to blame for what it holds.
inline bool is_judged(const Rank& rank) { return !world->gave_up || rank.finished; }

// Actor ids start at 1 in every world. Null for a wildcard.
inline Rank* rank_of_actor(aid_t actor) {
  return actor >= 1 && actor <= std::ssize(world->ranks) ? &world->ranks[static_cast<std::size_t>(actor - 1)] : nullptr;
}

// Gives a variable another value until the end of the scope.
template <class T>
class Scoped {
 public:
  Scoped(T& variable, T value) : variable_(variable), saved_(std::exchange(variable, value)) {}
  Scoped(const Scoped&) = delete;
  Scoped& operator=(const Scoped&) = delete;
  ~Scoped() { variable_ = saved_; }

 private:
  T& variable_;
  T saved_;
};

}  // namespace collcheck::sim
