// Stops the process where a debugger should find it. That is at the fault if the faulty call is still under way.
// Otherwise the fault only says which moment is wanted, and a second process, which runs the same, stops there.
#pragma once

#include <optional>

#include "worker/simgrid/black_box.hpp"
#include "worker/simgrid/state.hpp"

namespace collcheck::sim {

// For the second process.
inline std::optional<Moment> wanted_moment;

inline bool is_debugged() { return world != nullptr && world->options.debug; }

void count_pass(const Frames& site);

// The running rank calls MPI, allocates, throws, or writes to its caller's buffer.
inline void pass_site(const Frames& site) {
  if (is_debugged()) count_pass(site);
}

void stop_if_sought(const Symptom& symptom);

// A signal handler may call it. Only the first call stops.
void stop_for_debugger(event::Stopped::At at);

// In the parent of a process that has stopped.
void announce_stop(int process);

}  // namespace collcheck::sim
