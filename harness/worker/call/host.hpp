// What a rank's program needs from the engine that it runs in.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "common/model/observation.hpp"
#include "common/reference/rank_buffers.hpp"
#include "worker/call/loaded_entry.hpp"

namespace collcheck {

// MPI's return code; nothing if the rank has given the case up, as after a refusal.
using CallResult = std::optional<int>;

class Host {
 public:
  virtual ~Host() = default;

  [[nodiscard]] virtual MPI_Comm world() = 0;

  // Guarded memory for an argument. `name` is a string literal.
  virtual std::byte* allocate(std::size_t bytes, BufferUse use, const char* name) = 0;
  virtual void release(std::byte* memory) = 0;
  // An array of counts, displacements or types has been filled in, and any store to it from now on is a fault.
  virtual void seal(std::byte* list) = 0;
  // Of a huge buffer: the memory between its samples, which need not keep what is written to it.
  virtual void spare_memory(const RankBuffer& /*buffer*/, std::span<const std::span<std::byte>> /*unchecked*/) {}
  [[nodiscard]] virtual Stack last_writer(const std::byte* address) = 0;

  // The branches that the rank has taken, for a symptom.
  [[nodiscard]] virtual Stack trail() = 0;

  // For an engine that traces the flow of data: the buffers hold the input of call number `index`, or its result.
  virtual void note_filled(const RankBuffers& /*buffers*/, std::int64_t /*index*/) {}
  virtual void note_complete(std::int64_t /*index*/) {}

  // The calls that follow are made on this one.
  virtual void note_communicator(MPI_Comm /*comm*/) {}

  // The caller has freed it while calls on it are pending.
  virtual void note_freed(MPI_Comm comm) = 0;
  // The last call on a communicator is complete, or has failed.
  virtual void note_calls_over() {}

  // Null for a library's own collectives.
  [[nodiscard]] virtual LoadedEntry* entry() = 0;

  // Calls the target, or whatever stands in for another collective. `request` is null for a blocking form.
  virtual CallResult invoke(Operation operation, const Arguments& arguments, MPI_Request* request) = 0;

  // Runs other MPI calls during which the target's code may run: starts, waits, tests, the communicator's end.
  virtual CallResult invoke(const std::function<int()>& step) = 0;

  // Ranks that share a process share the reference of call number `index`.
  virtual std::shared_ptr<const Reference> reference(const Call& call, std::int64_t index) = 0;

  // Returns the first rank to have given another hash under that index, if any.
  virtual std::optional<int> disagreeing_rank(std::int64_t index, std::uint64_t result_hash) = 0;

  virtual void entering(std::int64_t index) = 0;
  [[nodiscard]] virtual std::optional<int> rank_yet_to_enter(std::int64_t index) = 0;

  // Waits for all ranks of the communicator without using MPI's collectives. The engine may recycle memory here.
  virtual void rendezvous() = 0;

  // Around a call that must be local: a nonblocking one, or the start of a persistent one.
  virtual void set_starting(bool is_starting) = 0;

  // Without using MPI. A turn that is given before it is awaited is kept.
  virtual void await_turn() = 0;
  virtual void give_turn(int rank) = 0;

  // In units of about one message's latency.
  virtual void pause(int units) = 0;

  // For the late rank of a barrier. In simulated time a pause is enough.
  virtual void let_others_get_ahead(std::int64_t /*index*/) {}

  virtual void report(Symptom symptom) = 0;
  virtual void note_declined(Declined declined) = 0;
  // From a callback: with the running rank, and the place of the checked code's call that has led to it.
  virtual void report_from_callback(Kind kind, std::string what) = 0;
  [[nodiscard]] virtual bool has_reported() = 0;

  // The MPI library itself moves this type wrongly, so no algorithm can be judged on it.
  virtual void distrust_library(const std::string& why) = 0;
};

}  // namespace collcheck
