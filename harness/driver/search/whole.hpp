// All the series of one target, one after the other, and the lines of its code that they reach.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "driver/run/search.hpp"

namespace collcheck {

class WholeSearch : public Search {
 public:
  // If it `tries_failures`, it ends by finding the lines that a failed allocation or MPI call leads to. `target` must
  // outlive it.
  WholeSearch(const Target& target, std::vector<std::unique_ptr<Search>> series, bool tries_failures,
              Symbolizer& symbolizer)
      : target_(target), series_(std::move(series)), tries_failures_(tries_failures), symbolizer_(symbolizer) {}

  Job next() override;
  void conclude(Tally& tally, Results& results) override;

 private:
  void note(std::span<const Attributed> results);
  void try_failures(const Examine& examine);
  [[nodiscard]] Coverage coverage() const;

  const Target& target_;
  std::vector<std::unique_ptr<Search>> series_;
  bool tries_failures_;
  Symbolizer& symbolizer_;
  std::size_t current_ = 0;
  std::atomic<int> open_jobs_ = 1;  // the one is the last job, until that has been handed out

  std::mutex mutex_;
  std::map<std::uint64_t, std::shared_ptr<const Case>>
      reached_;  // by each branch, the smallest case that was first there
  std::set<std::uint64_t> reached_by_failure_;
};

}  // namespace collcheck
