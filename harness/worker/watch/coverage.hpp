// Which branches compiled code takes, and which comparisons keep it from others.
#pragma once

#include "worker/watch/library.hpp"

namespace collcheck::watch {

// For the running rank, as far as the run's options ask for it.
void follow_branches(const Module& copy);

// What has gathered since the last call. A branch is told once, until the process is given another target.
Feedback take_feedback();
void forget_branches();

// For Symptom::trail.
Stack trail_of(const Rank& own);

}  // namespace collcheck::watch
