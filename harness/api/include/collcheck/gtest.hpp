// GoogleTest assertions, for EXPECT_TRUE and ASSERT_TRUE. A failure prints the findings and their replay commands.
#pragma once

#include <gtest/gtest.h>
#include <collcheck/collcheck.hpp>

#include <string>

namespace collcheck {
inline namespace api {

// Cases ran, and gave no finding that is not suppressed.
inline testing::AssertionResult is_clean(const Report& report) {
  return testing::AssertionResult(report.status == Status::clean)
         << "collcheck exited with " << static_cast<int>(report.status) << ":\n"
         << report.output;
}

// Suppressed findings count too.
inline testing::AssertionResult has_finding(const Report& report, const std::string& kind) {
  for (const Finding& finding : report.findings) {
    if (finding.kind == kind) return testing::AssertionSuccess() << finding.case_line << ": " << finding.message;
  }
  return testing::AssertionFailure() << "collcheck found no " << kind << ":\n" << report.output;
}

}  // namespace api
}  // namespace collcheck
