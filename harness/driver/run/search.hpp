// Which cases a target gets.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <span>

#include "driver/results/results.hpp"
#include "driver/run/checker.hpp"
#include "driver/run/pass_history.hpp"

namespace collcheck {

// Runs cases, starting in a fresh process, and records their verdicts. `order` ranks the batch among the target's
// others, so that the findings do not depend on which thread came first.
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

  // How many of the numbers from `next`, which is one of its own, up to `end` it takes.
  [[nodiscard]] std::uint64_t share(std::uint64_t next, std::uint64_t end) const {
    return next < end ? (end - next + count - 1) / count : 0;
  }
};

struct Budget {
  std::optional<std::uint64_t> cases;
  std::optional<double> seconds;
};

// Starts when it is first read, since a target's turn may come late.
class Stopwatch {
 public:
  double seconds() {
    const auto now = std::chrono::steady_clock::now();
    if (!start_) start_ = now;
    return std::chrono::duration<double>(now - *start_).count();
  }

 private:
  std::optional<std::chrono::steady_clock::time_point> start_;
};

}  // namespace collcheck
