#pragma once

#include <string>

#include "report/results.hpp"

namespace collcheck {

std::string junit_report(const Results& results);

}  // namespace collcheck
