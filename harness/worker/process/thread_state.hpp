// Whether the calling thread runs code under test just now.
#pragma once

#include <utility>

#include "worker/tools/memory_tool.hpp"

namespace collcheck::real {

// Null in a native run.
inline MemoryTool* memcheck = nullptr;

// While one is on, memcheck hears this thread's errors, and what a library's own algorithm allocates is tracked.
class Tracking {
 public:
  explicit Tracking(bool on) : before_(set(on)) {}
  Tracking(Tracking&&) = delete;
  ~Tracking() { set(before_); }

  static inline thread_local bool is_on = false;

 private:
  static bool set(bool on) {
    if (memcheck != nullptr && on != is_on) on ? memcheck->unmute() : memcheck->mute();
    return std::exchange(is_on, on);
  }

  bool before_;
};

inline thread_local bool is_heap_abandoned = false;

// For a signal handler, which may have interrupted malloc: from now on memory comes from a reserve.
inline void abandon_heap() { is_heap_abandoned = true; }

}  // namespace collcheck::real
