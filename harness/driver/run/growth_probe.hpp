// Tells memory that grows without a bound from a cache that has one.
//
// A worker says at which sites a rank holds more at the end of a case than halfway through it. Each is a suspect until
// it stops growing in a longer case, and a leak if it still grows in the longest.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "driver/run/target.hpp"

namespace collcheck {

class GrowthProbe {
 public:
  using Observe = std::function<Observation(const Case&, const RunOptions&)>;

  // Drops the suspects among the symptoms that have a bound. What is kept is a suspect too, if the target allows that.
  // A verdict that `is_final` does not rest on what other cases have shown.
  void settle(const Target& target, const Case& c, bool is_final, const Observe& observe,
              std::vector<Symptom>& symptoms);

 private:
  // The calls or communicators after which each site was still growing; 0 for one that has a bound.
  using Lengths = std::map<Stack, std::int64_t>;

  void probe(const Case& c, Retention how, bool is_last_try, const Observe& observe, std::set<Stack>& open,
             Lengths& settled);

  std::map<std::pair<std::string, Retention>, Lengths> known_;        // by the target
  std::map<std::pair<std::string, std::int64_t>, Observation> seen_;  // by the case line and the repeats
};

}  // namespace collcheck
