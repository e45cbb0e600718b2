// The simulated machine, and SimGrid's settings for it.
#pragma once

#include <simgrid/forward.h>

#include "common/model/case.hpp"

namespace collcheck::sim {

// Times are powers of two, so that their sums are exact and a case runs the same whatever the clock says at its start.
constexpr double latency = 0x1p-20;
constexpr int latencies_a_poll = 64;

void start_engine(int nodes);
simgrid::s4u::Host* node_host(int node);

void set_send_mode(SendMode mode);

// In units of a message's latency.
void pause_for(int units);

// Ranks take turns, so one that waits outside a blocking call must do this.
inline void let_others_run(int polls = 1) { pause_for(latencies_a_poll * polls); }

}  // namespace collcheck::sim
