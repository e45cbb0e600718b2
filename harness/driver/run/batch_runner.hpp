// Runs a search's cases on one target, and keeps the costly ends among them few.
//
// A hang costs its time limit, and on real ranks any fault that ends a case costs a launch. Until the target has shown
// a new hang, its cases get the long time limits. So a slow case simply passes, and a hang that never comes again is
// still believed. A case is left out only if enough cases like it have ended at such a cost, and none in another way.
#pragma once

#include <mutex>

#include "driver/run/checker.hpp"
#include "driver/run/pass_history.hpp"
#include "driver/shrink/needs.hpp"
#include "driver/suppress/suppressions.hpp"

namespace collcheck {

// Threads may share one.
class BatchRunner {
 public:
  BatchRunner(const Target& target, const SuppressionSet& known, PassHistory& history, bool has_tool)
      : target_(target), known_(known), history_(history), has_tool_(has_tool) {}

  // A result for each case, in the order given.
  std::vector<Attributed> run(Checker& checker, std::span<const Case> given, const RunOptions& options);

 private:
  // How the cases of one sort have ended.
  struct Ends {
    int costly = 0;
    int others = 0;

    [[nodiscard]] bool are_all_costly() const;
  };

  [[nodiscard]] const Way* foreseen_end_of(const Case& c);
  [[nodiscard]] std::vector<std::size_t> running_order(std::span<const Case> cases) const;
  Attributed run_foreseen(Checker& checker, const Case& c, const Way& way, Ends& ends, RunOptions options);
  void run_some(Checker& checker, std::span<const Case> given, RunOptions options, std::vector<std::size_t>& open,
                std::vector<Attributed>& results);
  [[nodiscard]] Refusal why_left_out(const Case& c);  // under the lock
  void learn_from(std::span<const Attributed> results);

  const Target& target_;
  const SuppressionSet& known_;
  PassHistory& history_;
  bool has_tool_;

  std::mutex mutex_;
  Evidence new_ends_;  // the costly ones that no baseline knows, against the others
  bool has_new_hang_ = false;
  Conditions hang_needs_;
  std::map<bool, Ends> ends_within_needs_;  // by whether the cases move data
};

}  // namespace collcheck
