#include "worker/check/checked_rank.hpp"

#include "common/basics/random.hpp"

namespace collcheck {

Frames CheckedRank::last_writer(const std::byte* address) const {
  // A write that leaves gaps may have missed the byte, so one that does not is the better suspect.
  for (const bool has_gaps : {false, true}) {
    const auto covers = [&](const BufferWrite& write) {
      return write.has_gaps == has_gaps && write.low <= address && address < write.high;
    };
    if (const auto found = std::find_if(writes.rbegin(), writes.rend(), covers); found != writes.rend())
      return found->site;
  }
  return {};
}

bool CaseRun::is_to_fail(CheckedRank& rank, Injection::Of of, const void* caller) {
  if (rank.was_failed() && rank.call == rank.failed_call && of != Injection::Of::local_call)
    ++trace.steps_after_failure;
  // Once a rank has been failed in another way, it only cleans up.
  if (rank.algorithm_depth == 0 || (rank.was_failed() && of != c.fail->of)) return false;
  const bool fails = rank.schedule_for(of).next_fails();
  const int attempts = rank.schedule_for(of).attempts();
  if (caller != nullptr && options.paths && !c.fail) {
    // With its callers, since each of them has a way out of its own.
    std::uint64_t place = 0;
    for (const CodeAddress& address : rank.reporter->stack_of(rank.reporter->frames_from(caller)))
      place = Random({place, address.offset}).next();
    if (rank.failable_sites.insert(place).second)
      trace.failable_calls.push_back({place, rank.rank, attempts, of == Injection::Of::local_call});
  }
  if (fails) rank.reporter->note_injected(attempts);
  if (fails && !std::exchange(gave_up, true)) {
    rank.failed_call = rank.call;
    trace.steps_after_failure = 0;
  }
  return fails;
}

}  // namespace collcheck
