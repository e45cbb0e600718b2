// This folder watches the MPI calls of bundled and user code, on standard MPI alone. It gives what they do to the
// checks, and passes them on to the library. Here is what it needs of the engine behind that library.
#pragma once

#include <mpi.h>

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <type_traits>
#include <unordered_map>

#include "common/model/case.hpp"
#include "common/protocol/board.hpp"
#include "worker/check/checked_memory.hpp"
#include "worker/loader/module.hpp"

namespace collcheck::watch {

// A handle is an int in some libraries, and a pointer in others.
template <class Handle>
std::uintptr_t value_of(Handle handle) {
  if constexpr (std::is_pointer_v<Handle>) {
    return reinterpret_cast<std::uintptr_t>(handle);
  } else {
    return static_cast<std::make_unsigned_t<Handle>>(handle);
  }
}

template <class T>
T from_value(std::uintptr_t value) {
  if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<T>(value);  // NOLINT(performance-no-int-to-ptr): it was that pointer before
  } else {
    return static_cast<T>(value);
  }
}

// The arguments of any MPI function. On x86-64 each takes a register or a word of the stack, and a function does not
// mind getting more than it has parameters.
using Words = std::array<std::uintptr_t, 13>;

struct TypeFacts {
  bool exists = true;
  bool is_predefined = false;
  bool is_plain = false;           // predefined, or a duplicate of that
  const Scalar* scalar = nullptr;  // of a plain one, if it is known
  std::string_view name;           // likewise
};

struct CommFacts {
  int rank = 0;
  int size = 0;
  int remote_size = 0;  // of an intercommunicator

  // The same on all of its ranks. Without one, their calls are not compared.
  std::optional<std::uint64_t> id;

  // For an engine that leaves it to notes to compare amounts: the processes of the own group, and then of the other.
  const std::vector<int>* processes = nullptr;

  [[nodiscard]] int peers() const { return remote_size > 0 ? remote_size : size; }
};

// One side of a point-to-point message.
struct Message {
  bool is_send = false;
  Elements elements{};
  MPI_Datatype type{};
  int peer = 0;
  int tag = 0;
  MPI_Comm comm{};
  CommFacts facts;
  const char* call = nullptr;
  Frames site;
};

// What is known of a request that the code has made.
struct Pending {
  std::vector<Elements> read;
  std::vector<Elements> written;
  std::optional<Message> message;
  bool is_collective = false;
  bool is_persistent = false;
  bool is_active = false;
  std::uintptr_t duplicate = 0;  // the communicator that it makes
};

// Of the compiled code, each by its offset.
struct Branches {
  std::span<const std::byte> code;   // the rank's copy; empty unless its branches are followed
  std::vector<std::uint32_t> trail;  // a ring of the latest, in a fresh run
  std::size_t steps = 0;
  std::vector<bool> is_taken;  // for `paths`
  std::vector<std::uint32_t> taken;
};

enum class Phase {
  harness,  // collcheck's own set-up and checks: nothing here is the target's doing
  binding,  // in the library's MPI function, outside its algorithm
  target,
};

// One rank's state, for one run of a case.
struct Rank : CheckedRank {
  [[nodiscard]] bool is_checked() const { return phase != Phase::harness; }
  [[nodiscard]] bool is_in_own_code() const { return phase == Phase::target && site == nullptr; }

  Phase phase = Phase::harness;
  Frames thrown_at;
  // What loaded code gets for the two predefined communicators. The second is made when it is first asked for.
  MPI_Comm world = MPI_COMM_NULL;
  MPI_Comm self = MPI_COMM_NULL;
  bool is_starting_or_ending = false;  // its constructors, setup, clean-up or destructors are running

  std::unordered_multimap<std::uintptr_t, Pending> requests;
  std::map<std::uintptr_t, Message> probed;
  std::set<std::uintptr_t> constructed;  // datatypes
  std::set<std::uintptr_t> uncommitted;
  std::map<std::uint64_t, std::uint64_t> collective_calls;  // so far, by communicator
  std::deque<std::pair<Resource, std::function<void()>>> retired;
  std::vector<const void*> attribute_values;
  Branches branches;
  const void* latest_private = nullptr;  // of the addresses that it has touched, while it shares others
  int unfinished_duplicates = 0;
  int depth = 0;  // of MPI calls within the callbacks of others
  bool is_in_op = false;
  bool has_attached_buffer = false;
  bool has_type_attributes = false;
  bool has_generalized_requests = false;
};

// By the name of an MPI function: what is called in place of the library's own, once the call has been checked.
class Repairs : public std::map<std::string, void*> {
 public:
  template <class Function>
  void add(const std::string& name, Function* function) {
    (*this)[name] = reinterpret_cast<void*>(function);
  }
};

class CollectiveCall;

class Library {
 public:
  virtual ~Library() = default;

  // Once, in a worker that checks nothing but loaded code.
  virtual Repairs prepare_for_loaded_code() = 0;
  // For the redirections that only this engine needs. It throws InputError if the code is built for another.
  virtual void hook_copy(Module& copy, const std::string& path, int process) = 0;
  virtual void hook_linked_library(Module& /*linked*/) {}
  // What MPI_Finalize would do for the running rank, once its communicators are gone.
  virtual void finalize_rank() = 0;

  // The running rank's own in place of MPI_COMM_WORLD and MPI_COMM_SELF.
  [[nodiscard]] virtual MPI_Comm meant_by(MPI_Comm comm) { return comm; }
  [[nodiscard]] virtual CommFacts facts_of_comm(MPI_Comm comm) = 0;
  [[nodiscard]] virtual std::vector<Edge> neighbour_edges(MPI_Comm comm, Side side, Holds sent) = 0;
  [[nodiscard]] virtual TypeFacts facts_of_type(MPI_Datatype type) = 0;
  // It has only the type's bounds if more is not known, and lasts for as long as a request has the type.
  [[nodiscard]] virtual const TypeMap& map_of(MPI_Datatype type) = 0;
  [[nodiscard]] virtual std::int64_t size_of(MPI_Datatype type) { return map_of(type).size(); }
  [[nodiscard]] virtual bool is_on_a_stack(const void* address) = 0;

  // Whether it has carried the call out plainly, in place of the library's function.
  virtual bool stand_in(Operation operation, const CollectiveCall& call, MPI_Request* request) = 0;

  // Nothing if the ranks' calls are not compared, as when one has been failed on purpose and has left calls out.
  virtual std::optional<std::vector<Note>> take_note(const Note& note) = 0;
  virtual void note_posted(const Message& /*message*/) {}
  virtual void note_made(Resource /*resource*/) {}
  virtual void note_returned() {}
  virtual void note_call_from_thread() {}
  virtual void before_shared_access(const void* /*address*/, bool /*writes*/) {}

  int highest_tag = 0;
  bool sees_transfers = false;     // it checks each message itself, as that moves, and applies the ops itself
  bool is_partly_watched = false;  // the code makes calls that are not watched, and may make handles or move messages
  bool calls_collectives = false;
};

// Each engine defines these. The pointers are null between runs, and in code that works for no rank.
Library& library();
CheckedMemory& checked_memory();
CaseRun* current_run();
Rank* running_rank();

inline Rank& rank() { return *running_rank(); }

inline int highest_tag() {
  constexpr int least = 32767;
  return current_run()->c.tags == TagBound::least ? least : library().highest_tag;
}

// Just before the running rank reads or writes there.
inline void pass_access(const void* address, bool writes) {
  const auto at = reinterpret_cast<std::int64_t>(address);
  for (const ByteRange shared : current_run()->shared_memory) {
    if (shared.low <= at && at < shared.high) return library().before_shared_access(address, writes);
  }
  if (!current_run()->shared_memory.empty()) rank().latest_private = address;
}

}  // namespace collcheck::watch
