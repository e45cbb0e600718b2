// A real library keeps pools and caches, so a block that stays is no leak. Memory that keeps growing is.
#pragma once

#include <cstdint>

#include "worker/process/tracked_heap.hpp"

namespace collcheck::real {

// A part of the test for growth: runs of the case, each on a new communicator and with its calls repeated.
struct Stretch {
  std::int64_t runs = 1;
  std::int64_t repeat = 1;
};

// Follows the allocation sites that hold more after each of several stretches.
class Growth {
 public:
  // With `only_by_calls`, each stretch is one run, and what every run loses alike does not count.
  explicit Growth(bool only_by_calls) : only_by_calls_(only_by_calls), latest_(take_census()) {}

  // After a stretch. Returns whether any site has grown in every stretch so far.
  bool goes_on(Stretch stretch);

  // Whether more runs might use up the memory.
  [[nodiscard]] bool is_huge() const;

  // A leak for each such site.
  void report() const;

 private:
  bool only_by_calls_;
  Census latest_;
  Census last_stretch_;  // its gains
  std::int64_t last_runs_ = 0;
  Census gains_;  // in one run, without repeats
  std::int64_t all_runs_ = 0;
};

}  // namespace collcheck::real
