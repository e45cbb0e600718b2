// The series of cases that a target can get.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/model/case.hpp"
#include "common/model/observation.hpp"
#include "driver/run/target.hpp"
#include "driver/search/numbered.hpp"
#include "driver/shrink/shrinker.hpp"

namespace collcheck {

using Searches = std::vector<std::unique_ptr<Search>>;

struct SearchPlan {
  const Target& target;  // it outlives the search, and has its code by the time that the search starts
  Generator generator;
  Admissible admissible;
  Budget budget;
  Shard shard;
  std::uint64_t seed = 0;
};

// Without a time in its budget it is one job, whose cases depend on nothing but the code and the seed. That ends when
// it stops gaining, or has done its share of work. `corpus` is a directory, or empty.
std::unique_ptr<Search> guided_search(const SearchPlan& plan, const std::string& corpus = "");

// Throws InputError if the settings ask for too many ranks, or allow no case.
std::unique_ptr<Search> exhaustive_search(const TargetName& target, const Settings& settings, Shard shard);

// If it `tries_failures`, it ends by finding the lines that a failed allocation or MPI call leads to.
std::unique_ptr<Search> whole_search(const Target& target, Searches series, bool tries_failures,
                                     Symbolizer& symbolizer);

// A CasesOfSeries: the cases that a seeded or an exhaustive search runs.
void visit_series(const Target& target, const CaseSeries& series, std::size_t count,
                  const std::function<void(const Case&)>& visit);

// Each is the plainest admissible case with a few keys changed. One that is not admissible is left out.
std::vector<Case> edges_of(const Generator& generator, const Admissible& admissible, bool are_huge = false);

// The value that was seen is taken to be a number of the case, a multiple of one, or one plus a constant. Some of the
// guesses may be illegal.
std::vector<Case> steer_towards(const Case& c, const Comparison& comparison);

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
