// Which cases a target gets.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "report/results.hpp"
#include "run/checker.hpp"

namespace collcheck {

// Runs cases, starting in a fresh process, and books their verdicts. `order` ranks the batch among the target's others,
// so that the findings do not depend on which thread came first.
using Examine =
    std::function<std::vector<Attributed>(std::span<const Case> cases, std::uint64_t order, const RunOptions& options)>;

// Jobs of one search may run at the same time.
using Job = std::function<void(const Examine&)>;

class Search {
 public:
  virtual ~Search() = default;

  // Empty when there is no more to do. One thread calls it at a time, so it should leave the work to the job.
  virtual Job next() = 0;

  // Called once, at the end, to add what it has to say to the results.
  virtual void conclude(Tally& /*tally*/, Results& /*results*/) {}
};

// Shard `index` of `count` takes the cases whose number is `index` modulo `count`.
struct Shard {
  std::uint64_t index = 0;
  std::uint64_t count = 1;
};

struct Budget {
  std::optional<std::uint64_t> cases;
  std::optional<double> seconds;
};

// The generator's cases in order, from number 0.
class SeededSearch : public Search {
 public:
  SeededSearch(Generator generator, Budget budget, Shard shard);
  Job next() override;

 private:
  Generator generator_;
  Budget budget_;
  Shard shard_;
  std::uint64_t next_;
  std::optional<std::chrono::steady_clock::time_point> start_;
};

}  // namespace collcheck
