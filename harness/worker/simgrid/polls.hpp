// Ranks that poll while nothing else happens. A yield is idle unless there has been progress since.
#pragma once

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

// A poll that has failed since the last progress will fail again. So once a rank has waited longer than any other is
// late, most of its polls are answered here, and a few let the others run for as long as all would have.
inline bool is_surely_in_vain(std::int64_t& polled_at) {
  constexpr std::int64_t longer_than_lateness = 300;
  constexpr std::int64_t polls_a_turn = 61;
  if (polled_at <= world->progress_at || idle_yields() < longer_than_lateness) return false;
  if (idle_yields() % polls_a_turn == 0) {
    let_others_run(polls_a_turn);
    return false;
  }
  count_yield();
  polled_at = yields;
  return true;
}

}  // namespace collcheck::sim
