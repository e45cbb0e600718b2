// From the failing cases that share a signature to findings: confirmed, shrunk, and told apart by what they need.
#pragma once

#include <vector>

#include "generate/settings.hpp"
#include "report/results.hpp"
#include "run/checker.hpp"

namespace collcheck {

struct Sighting {
  Case c;
  Fault fault;
  std::vector<Case> predecessors;  // in the same process; kept for a few sightings only
};

struct Inquiry {
  std::vector<Finding> findings;
  std::vector<Sighting> vanished;  // they pass in a fresh process
};

// `total` counts the sightings that were not kept too. Shrinking stays within `settings` and outside `known`.
Inquiry investigate(Checker& checker, const Target& target, const Settings& settings, const SuppressionSet& known,
                    std::vector<Sighting> sightings, std::int64_t total);

}  // namespace collcheck
