// What a run changes in a suppression file, which other runs may change too in the meantime.
#pragma once

#include <string>
#include <vector>

#include "driver/cli/options.hpp"
#include "driver/results/results.hpp"
#include "driver/run/pass_history.hpp"
#include "driver/run/thread_pool.hpp"

namespace collcheck {

class SuppressionOutput {
 public:
  // Before the run.
  explicit SuppressionOutput(const Options& options);

  // The entries that the run has not applied, and whose fault it shows to be gone. Each gets a remark.
  void find_mended(const std::vector<Target>& targets, const ThreadPool& pool, Results& results);

  void write(const std::vector<Target>& targets, PassHistory& history, Results& results) const;

 private:
  [[nodiscard]] bool can_judge(const Suppression& entry, const std::vector<Target>& targets,
                               const Results& results) const;

  const Options& options_;
  std::vector<Suppression> first_entries_;
  std::vector<PassRecord> first_records_;
  std::vector<Suppression> mended_;
};

// --drop-unused: takes the unused entries out of the user's files. Each gets a remark.
void drop_unused_entries(Results& results);

}  // namespace collcheck
