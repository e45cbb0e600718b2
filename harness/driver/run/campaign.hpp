// A run: every target's search, then an investigation of each new kind of failure.
#pragma once

#include <memory>
#include <vector>

#include "driver/results/results.hpp"
#include "driver/run/pass_history.hpp"
#include "driver/run/search.hpp"
#include "driver/run/thread_pool.hpp"

namespace collcheck {

struct Campaign {
  std::vector<Target> targets;
  std::vector<std::unique_ptr<Search>> searches;  // one for each target
  Settings settings;
  bool show_progress = false;
  bool has_tool = false;

  // A search that lasts longer may be cut short, as by CI's time limit. So it stops to look into what it has met.
  double seconds_before_first_looks = 10;

  // Tries the example of each suppression that the search did not meet, so that "unused" means "mended".
  bool try_examples = false;
  bool trace_known_faults = false;

  void run(ThreadPool pool, const SuppressionSet& known, PassHistory& history, Results& results);
};

}  // namespace collcheck
