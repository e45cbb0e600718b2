#include "report/html_report.hpp"

#include "model/errors.hpp"

namespace collcheck {

std::string html_report(const Results& /*results*/) { throw HarnessError("--html is not built yet"); }

}  // namespace collcheck
