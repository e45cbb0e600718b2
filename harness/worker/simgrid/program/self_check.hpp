#pragma once

namespace collcheck::sim {

// Runs a small stock collective, and throws HarnessError unless every kind of hook fires. What the collective itself
// does wrong is not reported.
void check_hooks();

// Runs sound cases that pass through most of the harness and the simulator.
void rehearse();

}  // namespace collcheck::sim
