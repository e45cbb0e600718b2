// The failures with one signature, divided by what they need.
#pragma once

#include <vector>

#include "driver/results/results.hpp"
#include "driver/shrink/needs.hpp"

namespace collcheck {

// The failures that one set of needs explains.
struct Cluster {
  Finding finding;
  Evidence evidence;
  Conditions needs;

  [[nodiscard]] bool covers(const Case& c) const { return hold_for_some_call(needs, c); }
  [[nodiscard]] Conditions qualities() const;
  void absorb(const Evidence& more);
};

using Clusters = std::vector<Cluster>;

// The one with the fewest needs that the case lacks. There must be one.
Cluster& nearest_cluster(Clusters& clusters, const Case& c);

// As a cluster of its own, unless another is set off alike or it covers that one's case.
void add_cluster(Clusters& clusters, Cluster cluster);

// One whose every failure another one explains is no fault of its own.
void drop_covered_clusters(Clusters& clusters);

// Where the site names the mistake, its clusters are only ways to set it off. The commonest stands for them.
void join_triggers(Clusters& clusters);

}  // namespace collcheck
