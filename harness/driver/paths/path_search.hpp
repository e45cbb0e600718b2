// The search of `paths`: each case traced, again with shared scratch, and again with failures injected.
#pragma once

#include "driver/paths/site_table.hpp"
#include "driver/run/search.hpp"
#include "driver/search/injections.hpp"

namespace collcheck {

class PathSearch : public Search {
 public:
  struct Plan {
    Budget budget;
    Shard shard;
    InjectionKinds inject;
    Settings settings;
  };

  // `target` must outlive the search, and have its code by the time that the search starts.
  PathSearch(const Target& target, Generator generator, Plan plan, Symbolizer& symbolizer);

  // One job does it all, since what it injects into a case depends on the cases before.
  Job next() override;
  void conclude(Tally& tally, Results& results) override;

 private:
  void explore(const Examine& examine, std::vector<Case> cases);
  void share_scratch(const Examine& examine, std::span<const Attributed> traced);
  void inject(const Examine& examine, std::span<const Case> cases);
  void simplify_examples(const Examine& examine);

  const Target& target_;
  Generator generator_;
  Plan plan_;
  Symbolizer& symbolizer_;
  InjectionPlanner planner_;
  SiteTable sites_;
  TargetPaths summary_;
  std::uint64_t batches_ = 0;
  bool started_ = false;
};

}  // namespace collcheck
