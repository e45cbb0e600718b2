// Ranks take turns on one thread. So the checked code's own threads must end within a turn, and no rank may block until
// another has acted. A case that needs more is unchecked.
#pragma once

#include <atomic>
#include <mutex>

#include "worker/loader/module.hpp"

namespace collcheck::sim {

// Those that the checked code has started.
inline std::atomic<int> live_threads = 0;
inline thread_local bool is_in_own_thread = false;

// For a hook that several of them may be in at once.
class HookLock {
 public:
  HookLock() {
    if (live_threads > 0) lock_.lock();
  }

 private:
  static inline std::recursive_mutex mutex_;
  std::unique_lock<std::recursive_mutex> lock_{mutex_, std::defer_lock};
};

// Of loaded code, or of a library that it is linked with.
void hook_threads(Module& module);

}  // namespace collcheck::sim
