#include "worker/simgrid/program/rank_host.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "common/basics/errors.hpp"

#include "worker/simgrid/flow_recorder.hpp"
#include "worker/simgrid/memory.hpp"
#include "worker/simgrid/platform.hpp"
#include "worker/simgrid/reporter.hpp"
#include "worker/simgrid/shared_scratch.hpp"
#include "worker/simgrid/standard_collectives.hpp"
#include "worker/simgrid/starts.hpp"
#include "worker/simgrid/stock_algorithms.hpp"
#include "worker/simgrid/watchdog.hpp"

namespace collcheck::sim {
namespace {

template <class Step>
CallResult run_checked(const Step& step) {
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

int call_beside_loaded_code(Operation operation, const Arguments& arguments, MPI_Request* request) {
  if (operation == sim::world->c.target.operation) return watch::call_loaded(arguments, request);
  const Scoped phase(running->phase, Phase::harness);
  return standard_collective(*operation.collective, arguments, request);
}

}  // namespace

RankHost::RankHost(const Case& c)
    : case_(c),

      agreement_(c.comm_size()),
      barrier_(simgrid::s4u::Barrier::create(static_cast<unsigned>(c.comm_size()))) {}

std::byte* RankHost::allocate(std::size_t bytes, BufferUse use, const char* name) {
  std::byte* argument = allocate_argument(bytes, use, name);
  if (use == BufferUse::output) running->latest_output = {argument, bytes};
  return argument;
}

void RankHost::release(std::byte* argument) { release_argument(argument); }

void RankHost::note_filled(const RankBuffers& buffers, std::int64_t index) {
  if (flow::is_on) flow::filled(buffers, index);
}

void RankHost::note_complete(std::int64_t index) {
  if (flow::is_on) flow::completed(index);
}

CallResult RankHost::invoke(Operation operation, const Arguments& arguments, MPI_Request* request) {
  running->communicator = arguments.comm->id();
  if (sim::world->is_stock && is_scratch_shared()) enter_replay_mode(arguments.comm, *barrier_);
  // The binding does this itself for a broadcast to nobody, and calls no algorithm.
  if (request != nullptr && case_.entry == Entry::direct && operation->takes(Parameter::buffer) &&
      case_.comm_size() == 1)
    *request = MPI_REQUEST_NULL;
  const CallResult result = run_checked([&] {
    return sim::world->is_stock ? call_stock(operation, arguments, request)
                                : call_beside_loaded_code(operation, arguments, request);
  });
  if (case_.call.operation.form == Form::blocking && request == nullptr) release_kept_arguments();
  return result;
}

CallResult RankHost::invoke(const std::function<int()>& step) { return run_checked(step); }

std::shared_ptr<const Reference> RankHost::reference(const Call& call, std::int64_t index) {
  SharedReference& shared = references_[index];
  if (!shared.reference)
    shared.reference = std::make_shared<const Reference>(call, case_.comm_size(), data_seed(case_, index));
  std::shared_ptr<const Reference> taken = shared.reference;
  if (++shared.takers == case_.comm_size()) references_.erase(index);
  return taken;
}

std::optional<int> RankHost::disagreeing_rank(std::int64_t index, std::uint64_t result_hash) {
  return agreement_.disagreeing_rank(index, running->rank, result_hash);
}

void RankHost::entering(std::int64_t index) {
  CheckedHost::entering(index);
  sim::world->idle_yields = running->shared_accesses = 0;
  running->switched_at.clear();
  agreement_.enter(running->rank, index);
}

std::optional<int> RankHost::rank_yet_to_enter(std::int64_t index) { return agreement_.rank_yet_to_enter(index); }

void RankHost::rendezvous() {
  release_kept_arguments();
  if (++arrivals_ == case_.comm_size()) {
    arrivals_ = 0;
    agreement_.forget_results();
    recycle_memory();
    restart_watchdog();
  }
  barrier_->wait();
}

void RankHost::set_starting(bool is_starting) { sim::set_starting(is_starting); }

void RankHost::await_turn() { sim::await_turn(); }

void RankHost::give_turn(int rank) { sim::give_turn(rank); }

void RankHost::pause(int units) { pause_for(units); }

void RankHost::note_declined(Declined declined) { send_observation({.declined = std::move(declined)}); }
bool RankHost::has_reported() { return has_reported_a_fault(); }

void RankHost::distrust_library(const std::string& why) { fail_harness("the self-check of a datatype failed: " + why); }

}  // namespace collcheck::sim
