// Fills the stack below the caller, so that a variable that was never set changes with the poison too.
#pragma once

#include <alloca.h>

#include <cstring>

#include "common/model/case.hpp"

namespace collcheck::watch {

[[gnu::noinline]] inline void poison_stack(const Case& c, std::int64_t call) {
  // Some of SimGrid's algorithms keep 38 KB of arrays. That much is too dear for long runs of calls, or for huge
  // worlds.
  constexpr int most_calls = 8;
  constexpr int most_ranks = 72;
  const std::size_t bytes = std::size_t{call < most_calls && c.world_size() <= most_ranks ? 40U : 3U} << 10;
  void* below = std::memset(alloca(bytes), c.poison, bytes);
  __asm__ volatile("" : : "r"(below) : "memory");
}

}  // namespace collcheck::watch
