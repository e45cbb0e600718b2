// The process's checked memory, and its malloc. What a library's own algorithm allocates comes from the tracking
// allocator, and the rest from the C library. The calls of loaded code are redirected, and do not get here.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <vector>

#include "worker/check/checked_memory.hpp"

namespace collcheck::real {

Reporter& reporter();
inline CheckedMemory* memory = nullptr;
// During a run of a case.
inline std::atomic<CheckedRank*> own_rank = nullptr;

// Throws HarnessError if the process uses another malloc.
void prepare_heap();

// Small untracked blocks, such as a datatype's, are overwritten when they are freed, and not reused until the heap is
// vacated. A library that goes on using one then fails in the same way each time.
void hold_freed_blocks(bool on);

// Reports writes beside live blocks and into freed ones, and then lets the freed ones be used again. A repeated call
// gets the same addresses, or else a cache of addresses, such as UCX's, would grow like a leak.
void check_and_vacate_heap();

// Between two cases.
void forget_freed_blocks();

// So much is left behind that a new process would be quicker.
[[nodiscard]] bool is_heap_worn();

struct Holding {
  std::int64_t blocks = 0;
  std::int64_t bytes = 0;
};

// The live blocks, by the return addresses of their allocation.
using Census = std::map<std::vector<const void*>, Holding>;
Census take_census();

// First of all. Valgrind's memcheck is heard only while checked code runs, so a library's start-up is not. Throws
// HarnessError if the driver has asked for it, and it is not there.
void attach_memcheck();

// Once the heap is prepared. Throws HarnessError if memcheck misses a read past a block.
void check_memcheck();

// Memcheck logs an error only once in a process.
inline bool has_memcheck_reported = false;

}  // namespace collcheck::real
