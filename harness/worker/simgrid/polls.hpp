// Ranks that poll while nothing else happens. A yield is idle unless there has been progress since.
#pragma once

#include <bit>

#include "worker/simgrid/platform.hpp"
#include "worker/simgrid/state.hpp"

namespace collcheck::sim {

// Of one rank. A late rank keeps the others waiting for about a hundred.
constexpr std::int64_t most_idle_yields = 3000;

// A message has been posted, matched or completed, or something else has happened that a rank may be polling for.
inline void note_progress() { world->progress_at = yields; }

// The running rank's.
inline std::int64_t idle_yields() { return running->idle_since == world->progress_at ? running->idle_yields : 0; }

inline void count_yield() {
  ++yields;
  if (running == nullptr) return;
  running->idle_yields = idle_yields() + 1;
  running->idle_since = world->progress_at;
}

// It is about to be taken for a hang.
inline bool is_polling_hopeless() { return idle_yields() > most_idle_yields - 100; }

// A rank may have polled it for a while, and then turned to something else.
inline bool is_still_polled(const Transfer& transfer) {
  return transfer.polled_at > yields - (yields - world->progress_at) / 4;
}

// Once all that was under way has arrived, a poll that fails will fail again until there is progress. From then on it
// is answered here, and now and then the others run for as long as they would have meanwhile.
inline bool is_surely_in_vain(Transfer& polled) {
  constexpr std::int64_t yields_to_settle = 4;
  constexpr std::int64_t most_polls_a_turn = 64;
  const std::int64_t idle = idle_yields();
  if (polled.in_vain_since != world->progress_at) {
    if (idle >= yields_to_settle) polled.in_vain_since = world->progress_at;
    return false;
  }
  polled.polled_at = yields;
  const auto turn = std::clamp<std::int64_t>(std::bit_floor<std::uint64_t>(idle) / 2, 1, most_polls_a_turn);
  idle % turn == 0 ? let_others_run(turn) : count_yield();
  return true;
}

}  // namespace collcheck::sim
