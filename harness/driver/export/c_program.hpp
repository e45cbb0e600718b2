#pragma once

#include "driver/export/reproducer.hpp"

namespace collcheck {

// The whole file, which follows the case's RankPlan. Notes in `reproducer` whether it cuts the data.
std::string c_program(Reproducer& reproducer);

}  // namespace collcheck
