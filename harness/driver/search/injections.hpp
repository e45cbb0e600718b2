// Which failures to inject. Ranks that allocate at the same sites, in the same role and with about as many messages
// take the same paths, so each such profile is failed at every point in a few cases, not in all.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/model/case.hpp"
#include "common/model/observation.hpp"

namespace collcheck {

struct InjectionKinds {
  bool allocations = false;
  bool communications = false;
};

class InjectionPlanner {
 public:
  InjectionPlanner(InjectionKinds kinds, int cases_a_profile) : kinds_(kinds), cases_a_profile_(cases_a_profile) {}

  // For a case that ran to its end with this trace.
  std::vector<Case> plan(const Case& c, const Trace& trace);

 private:
  InjectionKinds kinds_;
  int cases_a_profile_;
  std::map<std::string, int> planned_;  // by profile
};

// "root", "node leader" or "other"
const char* role_of(const Case& c, int rank);

}  // namespace collcheck
