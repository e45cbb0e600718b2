// What to say of a case whose process died.
#pragma once

#include <string_view>

#include "common/model/observation.hpp"

namespace collcheck::sim {

// `output` is the end of what the process printed. Reads the black box.
Observation examine_death(int wait_status, std::string_view output);

}  // namespace collcheck::sim
