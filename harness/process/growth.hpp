// A real library keeps pools and caches, so a block that stays is no leak. Memory that keeps growing is.
#pragma once

#include <cstdint>

#include "process/tracked_heap.hpp"

namespace collcheck::real {

// Follows the allocation sites that hold more after each of several stretches of runs.
class Growth {
 public:
  Growth() : latest_(take_census()) {}

  // After a stretch. Returns whether any site has grown in every stretch so far.
  bool goes_on(std::int64_t runs);

  // Whether every such site has leaked in several earlier cases of this process. More runs would only show that again.
  [[nodiscard]] bool is_familiar() const;

  // A leak for each such site.
  void report() const;

 private:
  Census latest_;
  Census gains_;  // in the latest stretch
  std::int64_t latest_runs_ = 0;
  std::int64_t all_runs_ = 0;
};

}  // namespace collcheck::real
