// Keeps the checked code's own threads from being in two hooks at once.
#pragma once

#include <atomic>
#include <mutex>

namespace collcheck {

// Those that the checked code has started.
inline std::atomic<int> live_threads = 0;
inline thread_local bool is_in_own_thread = false;

class HookLock {
 public:
  explicit HookLock(bool is_needed = live_threads > 0) {
    if (is_needed) lock.lock();
  }

  static inline std::recursive_mutex mutex;
  std::unique_lock<std::recursive_mutex> lock{mutex, std::defer_lock};
};

}  // namespace collcheck
