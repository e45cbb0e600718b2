// The simulator's side of a rank's program.
#pragma once

#include <simgrid/s4u/Actor.hpp>
#include <simgrid/s4u/Barrier.hpp>
#include <simgrid/s4u/Engine.hpp>
#include <simgrid/s4u/Semaphore.hpp>

#include "worker/simgrid/flow_recorder.hpp"
#include "worker/simgrid/memory.hpp"
#include "worker/simgrid/polls.hpp"
#include "worker/simgrid/reporter.hpp"
#include "worker/simgrid/standard_collectives.hpp"
#include "worker/simgrid/stock_algorithms.hpp"
#include "worker/simgrid/watchdog.hpp"
#include "worker/watch/checked_host.hpp"

namespace collcheck::sim {

// One for all ranks of a world: it serves whichever is running.
class RankHost final : public watch::CheckedHost {
 public:
  RankHost(const Case& c, bool takes_turns)
      : case_(c),
        agreement_(c.comm_size()),
        barrier_(simgrid::s4u::Barrier::create(static_cast<unsigned>(c.comm_size()))) {
    while (takes_turns && std::ssize(turns_) < c.comm_size()) turns_.push_back(simgrid::s4u::Semaphore::create(0));
  }

  std::byte* allocate(std::size_t bytes, BufferUse use, const char* name) override {
    std::byte* argument = allocate_argument(bytes, use, name);
    if (use == BufferUse::output) running->latest_output = {argument, bytes};
    return argument;
  }

  void release(std::byte* argument) override { release_argument(argument); }
  void seal(std::byte* /*list*/) override {}  // stores are checked by the use that it was allocated for

  void note_filled(const RankBuffers& buffers, std::int64_t index) override {
    if (flow::is_on) flow::filled(buffers, index);
  }
  void note_complete(std::int64_t index) override {
    if (flow::is_on) flow::completed(index);
  }

  CallResult invoke(Operation operation, const Arguments& arguments, MPI_Request* request) override {
    running->communicator = arguments.comm->id();
    if (sim::world->is_stock && is_scratch_shared()) enter_replay_mode(arguments.comm);
    // The binding does this itself for a broadcast to nobody, and calls no algorithm.
    if (request != nullptr && case_.entry == Entry::direct && operation->takes(Parameter::buffer) &&
        case_.comm_size() == 1)
      *request = MPI_REQUEST_NULL;
    const CallResult result = run_checked([&] {
      if (sim::world->is_stock) return call_stock(operation, arguments, request);
      if (operation == case_.target.operation) return watch::call_loaded(arguments, request);
      const Scoped phase(running->phase, Phase::harness);
      return standard_collective(*operation.collective, arguments, request);
    });
    if (case_.call.operation.form == Form::blocking && request == nullptr) release_kept_arguments();
    return result;
  }

  CallResult invoke(const std::function<int()>& step) override { return run_checked(step); }

  std::shared_ptr<const Reference> reference(const Call& call, std::int64_t index) override {
    SharedReference& shared = references_[index];
    if (!shared.reference)
      shared.reference = std::make_shared<const Reference>(call, case_.comm_size(), data_seed(case_, index));
    std::shared_ptr<const Reference> taken = shared.reference;
    if (++shared.takers == case_.comm_size()) references_.erase(index);
    return taken;
  }

  std::optional<int> disagreeing_rank(std::int64_t index, std::uint64_t result_hash) override {
    return agreement_.disagreeing_rank(index, running->rank, result_hash);
  }

  void entering(std::int64_t index) override {
    CheckedHost::entering(index);
    note_progress();
    running->shared_accesses = 0;
    running->switched_at.clear();
    agreement_.enter(running->rank, index);
  }

  std::optional<int> rank_yet_to_enter(std::int64_t index) override { return agreement_.rank_yet_to_enter(index); }

  void rendezvous() override {
    release_kept_arguments();
    if (++arrivals_ == case_.comm_size()) {
      arrivals_ = 0;
      agreement_.forget_results();
      recycle_memory();
      restart_watchdog();
    }
    barrier_->wait();
  }

  void set_starting(bool is_starting) override {
    const double now = simgrid::s4u::Engine::get_clock();
    sim::world->has_a_start_taken_time |= running->starting_since.value_or(now) != now;
    running->starting_since = is_starting ? std::optional(now) : std::nullopt;
  }

  void await_turn() override { turns_[running->rank]->acquire(); }
  void give_turn(int rank) override { turns_[rank]->release(); }
  void pause(int units) override { pause_for(units); }

  void note_declined(Declined declined) override { send_observation({.declined = std::move(declined)}); }
  bool has_reported() override { return has_reported_a_fault(); }
  void distrust_library(const std::string& why) override {
    fail_harness("the self-check of a datatype failed: " + why);
  }

 private:
  template <class Step>
  static CallResult run_checked(const Step& step) {
    const Scoped phase(running->phase, sim::world->is_stock ? Phase::binding : Phase::target);
    try {
      return step();
    } catch (const std::invalid_argument& error) {
      if (!sim::world->is_stock || running->refused_behind_selector) {
        watch::report_exception(sim::world->is_stock ? "a selector chose an algorithm that refuses these arguments"
                                                     : nullptr);
      } else if (!running->was_failed()) {
        sim::world->gave_up = true;
        report_refusal(outside_contract(error.what()));
      }
    } catch (...) {
      watch::report_exception();
    }
    return std::nullopt;
  }

  // In this order. Otherwise the node tables are built from messages that carry no data, and copies of sends leak.
  void enter_replay_mode(MPI_Comm comm) {
    smpi::ActorExt& process = *simgrid::s4u::Actor::self()->extension<smpi::ActorExt>();
    if (process.replaying()) return;
    comm->init_smp();
    barrier_->wait();
    process.set_replaying(true);
    barrier_->wait();
  }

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

}  // namespace collcheck::sim
