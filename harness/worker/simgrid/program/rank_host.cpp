#include "worker/simgrid/program/rank_host.hpp"

#include <algorithm>
#include <simgrid/s4u/Engine.hpp>
#include <stdexcept>

#include "worker/simgrid/shared_scratch.hpp"
#include "worker/simgrid/standard_collectives.hpp"
#include "worker/simgrid/stock_algorithms.hpp"
#include "worker/simgrid/watchdog.hpp"

namespace collcheck::sim {
namespace {

std::vector<std::optional<double>> starting_since;  // by rank
bool has_taken_time = false;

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

RankHost::RankHost(const Case& c, bool takes_turns)
    : case_(c),
      agreement_(c.comm_size()),
      barrier_(simgrid::s4u::Barrier::create(static_cast<unsigned>(c.comm_size()))) {
  starting_since.assign(static_cast<std::size_t>(c.comm_size()), std::nullopt);
  has_taken_time = false;
  while (takes_turns && turns_.size() < starting_since.size()) turns_.push_back(simgrid::s4u::Semaphore::create(0));
}

std::byte* RankHost::allocate(std::size_t bytes, BufferUse use, const char* name) {
  std::byte* argument = allocate_argument(bytes, use, name);
  if (use == BufferUse::output) running->latest_output = {argument, bytes};
  return argument;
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

void RankHost::entering(std::int64_t index) {
  CheckedHost::entering(index);
  sim::world->idle_yields = running->shared_accesses = 0;
  running->switched_at.clear();
  agreement_.enter(running->rank, index);
}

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

void RankHost::set_starting(bool is_starting) {
  const double now = simgrid::s4u::Engine::get_clock();
  std::optional<double>& since = starting_since[static_cast<std::size_t>(running->rank)];
  has_taken_time |= since.value_or(now) != now;
  since = is_starting ? std::optional(now) : std::nullopt;
}

bool has_a_start_taken_time() { return has_taken_time; }

std::optional<Symptom> describe_waiting_start() {
  const auto waiting = std::ranges::find_if(starting_since, [](const auto& since) { return since.has_value(); });
  if (waiting == starting_since.end() || world->c.comm_size() == 1) return std::nullopt;
  const int world_rank = world->c.world_rank_of(static_cast<int>(waiting - starting_since.begin()));
  const Rank& rank = world->ranks[static_cast<std::size_t>(world_rank)];
  return rank.symptom(Kind::not_local, "waits for another rank before it returns from starting the collective",
                      Role::waits, rank.current_site());
}

}  // namespace collcheck::sim
