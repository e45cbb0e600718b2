// A real rank reports its own end: a signal, an exit, or too much time, memory or output in one call.
#pragma once

#include <cstdint>

#include "common/model/observation.hpp"

namespace collcheck::real {

// After MPI_Init, which sets handlers of its own. From now on what the process prints is kept from the launcher.
void listen_for_the_end();

// For each call of a case whose buffers have that size.
void set_time_limits(std::int64_t bytes, bool patient);
void restart_time_limits();

// Adds the place where the code under test is now.
[[noreturn]] void die_of(Symptom symptom, Role role);

// Because the rank can get no more memory: it is a fault if it asks for it without end, and else the case is
// unsupported.
[[noreturn]] void die_without_memory(bool is_endless);

}  // namespace collcheck::real
