#include "report/junit_report.hpp"

#include "model/errors.hpp"

namespace collcheck {

std::string junit_report(const Results& /*results*/) { throw HarnessError("--junit is not built yet"); }

}  // namespace collcheck
