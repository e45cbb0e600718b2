// The failures with one signature, divided by what they need.
#include "driver/run/investigation.hpp"
#include "driver/shrink/triggers.hpp"

namespace collcheck {

void Cluster::absorb(const Evidence& more) {
  append(evidence.failing, more.failing);
  append(evidence.passing, more.passing);
  needs = infer_needs(evidence);
}

Cluster& nearest_cluster(Clusters& clusters, const Case& c) {
  const auto broken = [&](const Cluster& cluster) {
    return std::ranges::count_if(cluster.needs, [&](const Condition& need) { return !need.holds(c); });
  };
  return *std::ranges::min_element(clusters, [&](const Cluster& a, const Cluster& b) { return broken(a) < broken(b); });
}

void add_cluster(Clusters& clusters, Cluster cluster) {
  const auto twin = std::ranges::find_if(clusters, [&](const Cluster& other) {
    const bool is_alike =
        other.qualities() == cluster.qualities() &&
        (are_triggered_alike(other.needs, cluster.needs) || topics_of(other.needs) == topics_of(cluster.needs));
    return other.finding.kind() == cluster.finding.kind() && (is_alike || cluster.covers(other.finding.c));
  });
  if (twin == clusters.end()) {
    clusters.push_back(std::move(cluster));
  } else {
    twin->absorb(cluster.evidence);
  }
}

void drop_covered_clusters(Clusters& clusters) {
  for (std::size_t index = clusters.size(); index-- > 0;) {
    const Cluster& cluster = clusters[index];
    const auto explains = [&](const Cluster& other) {
      const std::vector<Case>& failing = cluster.evidence.failing;
      return &other != &cluster && other.finding.kind() == cluster.finding.kind() &&
             std::ranges::all_of(failing, [&](const Case& c) { return other.covers(c); });
    };
    if (std::ranges::any_of(clusters, explains)) clusters.erase(clusters.begin() + static_cast<std::ptrdiff_t>(index));
  }
}

void join_triggers(Clusters& clusters) {
  std::ranges::stable_sort(clusters,
                           [](const Cluster& a, const Cluster& b) { return a.finding.seen > b.finding.seen; });
  for (std::size_t index = 1; index < clusters.size();) {
    Finding& commonest = clusters.front().finding;
    const Cluster& other = clusters[index];
    if (other.finding.kind() != commonest.kind()) {
      ++index;
      continue;
    }
    // What the commonest way needs, a rare one may have without the evidence to show that it needs it.
    const Conditions usual = commonest.needs.value_or(Conditions());
    Conditions needs = other.finding.needs.value_or(other.needs);
    for (const Condition& need : other.finding.shared) {
      if (contains(usual, need) && !contains(needs, need)) needs.push_back(need);
    }
    if (needs != usual) commonest.other_triggers.push_back({other.finding.c, needs});
    append(commonest.other_triggers, other.finding.other_triggers);
    commonest.seen += other.finding.seen;
    clusters.erase(clusters.begin() + static_cast<std::ptrdiff_t>(index));
  }
}

}  // namespace collcheck
