// MPI libraries wait by polling. Here a poll that finds nothing sleeps, so that ranks can outnumber cores, and is
// counted, so that the driver can tell a standstill from a slow machine.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

namespace collcheck::real {

// Once the driver is there to hear of idle polls. Only the calling thread's are counted.
void start_counting_polls();

// With none, it runs on all that it was started with.
void keep_to_core(std::optional<int> core);

// Grows with every poll of any thread, in vain or not.
inline std::atomic<std::uint64_t> polls = 0;

// The rank has got on, with or without a message.
void note_progress();

}  // namespace collcheck::real
