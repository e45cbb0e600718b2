// Real ranks hear of one another through the driver, never through MPI.
#pragma once

#include <mpi.h>

#include "worker/process/link.hpp"
#include "worker/process/polling.hpp"
#include "worker/process/thread_state.hpp"

namespace collcheck::real {

// Lets the library move the messages that others wait for.
inline void keep_mpi_moving() {
  int found = 0;
  MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

// A rank that has finished may still hold a message, so there is no standstill unless it too has polled in vain.
inline void poll_and_say_so() {
  const std::uint64_t before = message_events;
  keep_mpi_moving();
  tell(event::Idle{.has_moved = message_events != before, .awaits_driver = true});
}

inline event::Answer ask(const Event& question) {
  constexpr int longest_nap_ms = 10;
  const Tracking off(false);
  tell(question);
  const Event answer = decode_event(await_line(&poll_and_say_so, longest_nap_ms));
  note_progress();
  return std::get<event::Answer>(answer);
}

}  // namespace collcheck::real
