// Ends a process that crashes or does not finish, leaving what it knows in the black box.
#pragma once

#include "common/model/case.hpp"
#include "common/protocol/protocol.hpp"

namespace collcheck::sim {

constexpr int patient_seconds_asleep = 5;

// Once in each process that runs cases.
void start_watchdog();

// The limits follow from the size of the case. They do not count time spent waiting for a core, so a busy machine makes
// no false hang.
void watch_case(const Case& c, const RunOptions& options);
void restart_watchdog();

}  // namespace collcheck::sim
