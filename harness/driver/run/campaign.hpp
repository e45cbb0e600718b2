// The two ways to check targets: by a search, and by given cases.
#pragma once

#include <memory>
#include <vector>

#include "driver/results/results.hpp"
#include "driver/run/checker.hpp"
#include "driver/run/pass_history.hpp"
#include "driver/run/search.hpp"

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

struct Replay {
  std::vector<Case> cases;
  std::vector<Target> targets;  // each target of the cases, once
  std::int64_t repeat = 1;
  bool find_needs = false;  // shrink too, as a suppression needs
  PassHistory* history = nullptr;

  // Returns a word for each case: "pass", "unsupported", the kinds that it shows, or nothing if it was never run.
  std::vector<std::string> run(const ThreadPool& pool, const SuppressionSet& known, Results& results) const;
};

}  // namespace collcheck
