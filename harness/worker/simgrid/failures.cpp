#include "worker/simgrid/failures.hpp"

#include "common/basics/random.hpp"
#include "worker/simgrid/callers.hpp"
#include "worker/simgrid/state.hpp"

namespace collcheck::sim {
namespace {

// With its callers, since each of them has a way out of its own.
void note_failable_call(Rank& rank, Injection::Of of, const void* caller) {
  std::uint64_t site = 0;
  for (const CodeAddress& address : to_stack(loaded_caller(caller))) site = Random({site, address.offset}).next();
  if (rank.failable_sites.insert(site).second)
    world->trace.failable_calls.push_back(
        {site, rank.rank, rank.schedule_for(of).attempts(), of == Injection::Of::local_call});
}

}  // namespace

bool is_to_fail(Injection::Of of, const void* caller) {
  Rank& rank = *running;
  if (rank.was_failed() && rank.call == rank.failed_call && of != Injection::Of::local_call)
    ++world->trace.steps_after_failure;
  // Once a rank has been failed in another way, it only cleans up.
  if (rank.algorithm_depth == 0 || (rank.was_failed() && of != world->c.fail->of)) return false;
  const bool fails = rank.schedule_for(of).next_fails();
  if (caller != nullptr && world->options.paths && !world->c.fail) note_failable_call(rank, of, caller);
  if (fails && !std::exchange(world->gave_up, true)) {
    rank.failed_call = rank.call;
    world->trace.steps_after_failure = 0;
  }
  return fails;
}

}  // namespace collcheck::sim
