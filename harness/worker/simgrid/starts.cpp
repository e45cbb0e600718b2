#include "worker/simgrid/starts.hpp"

#include <algorithm>
#include <simgrid/s4u/Engine.hpp>
#include <simgrid/s4u/Semaphore.hpp>

#include "worker/simgrid/reporter.hpp"

namespace collcheck::sim {
namespace {

std::vector<std::optional<double>> starting_since;  // by rank
std::vector<simgrid::s4u::SemaphorePtr> turns;      // by rank
bool has_taken_time = false;

}  // namespace

void begin_starts(bool takes_turns) {
  starting_since.assign(static_cast<std::size_t>(world->c.comm_size()), std::nullopt);
  turns.resize(takes_turns ? starting_since.size() : 0);
  std::generate(turns.begin(), turns.end(), [] { return simgrid::s4u::Semaphore::create(0); });
  has_taken_time = false;
}

void end_starts() { turns.clear(); }

void set_starting(bool is_starting) {
  const double now = simgrid::s4u::Engine::get_clock();
  std::optional<double>& since = starting_since[static_cast<std::size_t>(running->rank)];
  has_taken_time |= since.value_or(now) != now;
  since = is_starting ? std::optional(now) : std::nullopt;
}

void await_turn() { turns[static_cast<std::size_t>(running->rank)]->acquire(); }

void give_turn(int rank) { turns[static_cast<std::size_t>(rank)]->release(); }

bool has_a_start_taken_time() { return has_taken_time; }

std::optional<Symptom> describe_waiting_start() {
  const auto waiting =
      std::find_if(starting_since.begin(), starting_since.end(), [](const auto& since) { return since.has_value(); });
  if (waiting == starting_since.end() || world->c.comm_size() == 1) return std::nullopt;
  const int world_rank = world->c.world_rank_of(static_cast<int>(waiting - starting_since.begin()));
  const Rank& rank = world->ranks[static_cast<std::size_t>(world_rank)];
  Symptom symptom =
      make_symptom(Kind::not_local, &rank, "waits for another rank before it returns from starting the collective");
  add_place(symptom, Role::waits, rank.current_site());
  return symptom;
}

}  // namespace collcheck::sim
