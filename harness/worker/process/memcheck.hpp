// Valgrind's memcheck on a real rank. It is heard only while checked code runs, so a library's start-up is not.
#pragma once

namespace collcheck::real {

// First of all. It leaves memcheck muted. Throws HarnessError if the driver has asked for it, and it is not there.
void attach_memcheck();

// Once the heap is prepared. Throws HarnessError if memcheck misses a read past a block.
void check_memcheck();

// It logs an error only once in a process.
[[nodiscard]] bool has_memcheck_reported();

}  // namespace collcheck::real
