// Further runs of a case that tell what its blocks do as it grows.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "common/model/case.hpp"
#include "common/model/observation.hpp"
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

using TraceOf = std::function<Trace(const Case&)>;

// A symptom for each site in `trace` whose blocks grow when the count does, and again when it grows further: an array
// that is bounded by the number of ranks grows only at first.
std::vector<Symptom> find_unshared_scratch(const Case& c, const Trace& trace, const TraceOf& trace_of);

}  // namespace collcheck
