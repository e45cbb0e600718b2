// The simulated machine, and SimGrid's settings for it.
#pragma once

#include <simgrid/forward.h>

#include "common/model/case.hpp"

namespace collcheck::sim {

void start_engine(int nodes);
simgrid::s4u::Host* node_host(int node);

void set_send_mode(SendMode mode);

// In units of a message's latency.
void pause_for(int units);

// Ranks take turns, so one that waits outside a blocking call must do this.
inline void let_others_run(int polls = 1) { pause_for(64 * polls); }

}  // namespace collcheck::sim
