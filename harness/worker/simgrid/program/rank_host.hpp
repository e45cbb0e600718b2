// The simulator's side of a rank's program.
#pragma once

#include <map>
#include <simgrid/s4u/Barrier.hpp>
#include <simgrid/s4u/Semaphore.hpp>

#include "common/protocol/board.hpp"
#include "worker/simgrid/flow_recorder.hpp"
#include "worker/simgrid/memory.hpp"
#include "worker/simgrid/platform.hpp"
#include "worker/simgrid/reporter.hpp"
#include "worker/watch/checked_host.hpp"

namespace collcheck::sim {

// One for all ranks of a world: it serves whichever is running.
class RankHost final : public watch::CheckedHost {
 public:
  RankHost(const Case& c, bool takes_turns);

  std::byte* allocate(std::size_t bytes, BufferUse use, const char* name) override;
  void release(std::byte* argument) override { release_argument(argument); }
  void seal(std::byte* /*list*/) override {}  // stores are checked by the use that it was allocated for

  void note_filled(const RankBuffers& buffers, std::int64_t index) override {
    if (flow::is_on) flow::filled(buffers, index);
  }
  void note_complete(std::int64_t index) override {
    if (flow::is_on) flow::completed(index);
  }
  CallResult invoke(Operation operation, const Arguments& arguments, MPI_Request* request) override;
  CallResult invoke(const std::function<int()>& step) override;
  std::shared_ptr<const Reference> reference(const Call& call, std::int64_t index) override;
  std::optional<int> disagreeing_rank(std::int64_t index, std::uint64_t result_hash) override {
    return agreement_.disagreeing_rank(index, running->rank, result_hash);
  }
  void entering(std::int64_t index) override;
  std::optional<int> rank_yet_to_enter(std::int64_t index) override { return agreement_.rank_yet_to_enter(index); }
  void rendezvous() override;
  void set_starting(bool is_starting) override;
  void await_turn() override { turns_[static_cast<std::size_t>(running->rank)]->acquire(); }
  void give_turn(int rank) override { turns_[static_cast<std::size_t>(rank)]->release(); }
  void pause(int units) override { pause_for(units); }

  void note_declined(Declined declined) override { send_observation({.declined = std::move(declined)}); }
  bool has_reported() override { return has_reported_a_fault(); }
  void distrust_library(const std::string& why) override {
    fail_harness("the self-check of a datatype failed: " + why);
  }

 private:
  struct SharedReference {
    std::shared_ptr<const Reference> reference;
    int takers = 0;
  };

  const Case& case_;
  Agreement agreement_;
  std::map<std::int64_t, SharedReference> references_;

  simgrid::s4u::BarrierPtr barrier_;
  int arrivals_ = 0;
  std::vector<simgrid::s4u::SemaphorePtr> turns_;  // by rank
};

// A start is a call that must be local. Every wait for a message takes time, and so do polls and sleeps. So if no start
// of the latest world took any, none has waited.
[[nodiscard]] bool has_a_start_taken_time();

// At a standstill: a rank that has not come back from a start.
std::optional<Symptom> describe_waiting_start();

}  // namespace collcheck::sim
