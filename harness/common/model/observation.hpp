// What an engine saw of one case. It holds addresses, not names: the judge looks those up.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/model/kind.hpp"
#include "common/model/tool.hpp"

namespace collcheck {

// A return address, as an offset in the file that holds the code.
struct CodeAddress {
  std::string module;
  std::uint64_t offset = 0;

  auto operator<=>(const CodeAddress&) const = default;
};

// Innermost frame first.
using Stack = std::vector<CodeAddress>;

struct Place {
  Role role = Role::called;
  Stack stack;
};

// A send or receive that was posted and has not met its counterpart. Ranks are those of the case's communicator.
struct PendingTransfer {
  int rank = 0;
  bool is_send = false;
  int peer = -1;            // -1: any source
  int tag = -1;             // -1: any tag
  int communicator = 0;     // equal numbers mean the same one; 0 is the case's
  bool is_awaited = false;  // its rank waits for it
  Stack stack;
  // A `position` is no transfer: each rank that has not returned has one, whose stack says where it is.
  enum class Form { message, probe, part_of_collective, position } form = Form::message;
  std::int64_t bytes = 0;
  std::int64_t call = 0;               // of the case, in which it was posted
  static constexpr int outsider = -2;  // a peer that is no rank of the case's communicator
};

// The first scalar of a rank's result that differs from the reference.
struct WrongValue {
  std::int64_t call = 0;  // the index of the call, counted over the whole case
  int block = 0;
  std::int64_t offset = 0;  // in the block's packed data
  std::vector<std::byte> found;

  bool operator==(const WrongValue&) const = default;
};

// Of what checked code has not released.
enum class Retention {
  lost,  // nothing points to it at the end
  kept,
  // These two are no symptoms yet, since a cache may have a bound. More was held after the second half of the case's
  // calls, or communicators, than after the first.
  more_after_calls,
  more_after_communicators,
};

// One thing that went wrong.
struct Symptom {
  Kind kind = Kind::crash;
  int rank = -1;              // in the case's communicator; -1 if it is no one rank's
  std::string what;           // for people, and no decision reads it; it goes on from "rank 3 "
  std::vector<Place> places;  // the first is the site, for kinds that have one
  std::vector<std::string> details;
  Tool detector = Tool::native;
  std::uint64_t fingerprint = 0;  // of wrong data, to tell whether it changes with the poison
  std::int64_t leaked = 0;        // how many blocks or handles, to tell how a leak grows
  bool timed_out = false;         // a hang by the clock, which more patience may cure
  int block = -1;                 // the scratch block concerned: an index into Trace::blocks
  bool is_of_op = false;          // the library gets the op wrong outside any collective too
  bool is_read = false;           // an overflow that has changed no memory
  std::optional<WrongValue> wrong_value;
  std::int64_t leaked_bytes = 0;
  std::vector<PendingTransfer> pending;  // of a deadlock
  Retention retention = Retention::lost;
  Stack trail;  // the branches that the rank has taken, the latest first; only in a fresh run of compiled code

  [[nodiscard]] bool is_only_growth() const { return retention >= Retention::more_after_calls; }
};

// Steps count events across all ranks, in the order in which they happened.
struct TracedMessage {
  int from = 0;
  int to = 0;
  std::int64_t bytes = 0;
  std::int64_t sent_step = 0;
  std::int64_t received_step = -1;  // -1: never
};

struct TracedBlock {
  int rank = 0;
  std::int64_t bytes = 0;
  std::string allocator;  // "tmp", "malloc", "new" or "new[]"
  Stack allocated;
  Stack freed;  // empty: never
  std::int64_t allocated_step = 0;
  std::int64_t freed_step = -1;
};

// One thing that a rank does to adjacent bytes. All ranks share one address space, and a message has addresses in it
// for as long as it travels.
struct Move {
  enum class Type {
    send_buffer,  // the caller has filled it in; `from` is its origin
    receive_buffer,
    verify,  // the caller looks at the result
    allocate,
    set,
    copy,
    send,
    receive,
    reduce,  // its values are the left operand, the right one, and the result
    load,
    store
  };
  Type type = Type::copy;
  int rank = 0;
  int site = 0;   // an index into Flow::sites
  int other = 0;  // the peer of a message, the byte that fills a block, or the index of the caller's call
  std::uint64_t from = 0;
  std::uint64_t to = 0;
  std::int64_t size = 0;
  std::int64_t values = 0;  // where its bytes are in Flow::values
};

// How the data of a case has moved, in the order in which it did. Empty if that was too much to keep.
struct Flow {
  static constexpr std::size_t most_moves = 400'000;
  static constexpr std::size_t most_values = std::size_t{16} << 20;

  std::vector<Move> moves;
  std::vector<std::byte> values;
  std::vector<Stack> sites;
};

// The first time that a rank makes an MPI call from one place.
struct FailableCall {
  std::uint64_t site = 0;  // a hash that is the same on every rank
  int rank = 0;
  int ordinal = 0;
  bool is_local = false;
};

struct Trace {
  std::vector<TracedMessage> messages;
  std::vector<TracedBlock> blocks;
  std::vector<int> allocations;              // by rank: how many an injection can choose from
  std::vector<int> communications;           // likewise
  std::int64_t peak_scratch = 0;             // bytes, all ranks together
  std::int64_t shared_scratch = 0;           // bytes in the two buffers of scratch=shared
  std::string output;                        // what the checked code printed
  Flow flow;                                 // only when asked for
  std::vector<FailableCall> failable_calls;  // for `paths`
  std::vector<std::uint32_t> branches;       // likewise: offsets of those taken by ranks whose leaks could be judged
  int steps_after_failure = -1;  // allocations and communications of the failed rank in the rest of that call
};

// An integer comparison that came out unequal.
struct Comparison {
  std::uint32_t site = 0;
  std::int64_t seen = 0;
  std::int64_t wanted = 0;
};

// From code that was compiled for coverage.
struct Feedback {
  std::vector<std::uint32_t> features;  // branches taken and constants met, that are new to the process
  std::vector<Comparison> comparisons;
};

// Why a case has neither passed nor failed. Reports call such a case unsupported.
struct Refusal {
  std::string why;            // empty: there is none
  bool is_unchecked = false;  // nobody can vouch for it; otherwise the code is not meant to take it
  bool has_run = false;       // the code itself has refused it, and was checked for all but its result

  [[nodiscard]] bool empty() const { return why.empty(); }
  auto operator<=>(const Refusal&) const = default;
};

// A restriction rules the case out, the algorithm declines it, or what lies underneath gets it wrong.
inline Refusal outside_contract(std::string why) { return {std::move(why), false}; }

// collcheck cannot run the case, or cannot watch it. `why` says what to do about that, where something can be done.
inline Refusal unchecked(std::string why) { return {std::move(why), true}; }

inline Refusal beyond_simulator(const std::string& why) { return unchecked(why + "; --engine mpich can run it"); }

// A rank has returned an error that the project's `refuses` names.
struct Declined {
  int rank = 0;
  std::int64_t call = 0;
  std::string error;
};

struct Observation {
  std::vector<Symptom> symptoms;
  Refusal refusal;
  bool binding_involved = false;  // SimGrid's binding did more than pass the arguments on
  std::size_t cases_before = 0;   // how many cases the same process had run
  Trace trace;                    // only when asked for
  Feedback feedback;              // likewise
  bool has_called = true;         // false if a real rank died before any collective
  bool has_ended_job = false;     // of real ranks, so that the next case costs a launch
  bool has_injected = false;      // on real ranks, the failure that the case asks for
  std::optional<Declined> declined;
};

}  // namespace collcheck
