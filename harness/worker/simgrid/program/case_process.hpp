// The process that runs cases, as its parent sees it. The parent keeps the limits that the process cannot keep for
// itself: wall time, memory and output, and processor time if the checked code has blocked the watchdog's signal.
#pragma once

#include <functional>
#include <string_view>

#include "common/model/observation.hpp"

namespace collcheck::sim {

// Returns the wait status, once the process and all that it has started are gone.
int in_new_process(const std::function<void()>& work);

// Whether the latest process was killed, and not for a limit.
[[nodiscard]] bool has_been_killed(int wait_status);

// What to say of a case whose process died, from the black box and from `output`, the end of what it printed.
Observation examine_death(int wait_status, std::string_view output);

}  // namespace collcheck::sim
