// What the process that runs cases leaves to its parent, and sends to the driver.
#pragma once

#include <execinfo.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/basics/errors.hpp"
#include "common/protocol/overrun.hpp"
#include "common/protocol/protocol.hpp"
#include "worker/check/witness.hpp"

namespace collcheck::sim {

// At which a debugger should find the process.
struct Moment {
  int rank;
  std::int64_t pass;  // of the fault's site by that rank, from 1; of any site, if the fault has none
  int block;          // or else the allocation of this one of the trace
};

// For the running case, since the watchdog was last restarted.
struct Allowance {
  double processor_seconds;
  double seconds_asleep;
  std::size_t case_bytes;
  std::size_t rank_bytes;  // without a call of MPI
};

// In memory that is shared with the parent, which outlives a crash. A signal handler can fill it in.
struct BlackBox {
  std::size_t index;       // of the running case
  bool muted;              // one of its earlier= cases is running
  bool case_ended;         // all about case `index` has been said
  bool stop;               // the order needs no more cases
  bool broken;             // collcheck itself failed, and has said so
  bool has_unplaced_leak;  // a tool has found a leak that any case of the process may have left
  bool is_sending;         // a line to the driver
  Allowance allowance;
  std::uint64_t restarts;  // of the watchdog
  std::uint64_t turns;     // it grows unless one rank keeps computing
  int signal;
  Overrun overrun;
  bool excused;  // by an injected failure
  bool binding_involved;
  bool lacks_instruction;
  int rank;
  const void* fault_address;
  alloc::Frames site;
  std::array<void*, 64> addresses;
  int depth;
  std::optional<event::Stopped::At> stopped_at;
  std::optional<Moment> wanted_moment;

  // It adds no frame of its own.
  [[gnu::always_inline]] void record_backtrace() {
    depth = ::backtrace(addresses.data(), static_cast<int>(addresses.size()));
  }
  [[nodiscard]] std::span<const void* const> backtrace() const {
    return {addresses.data(), static_cast<std::size_t>(depth)};
  }
};

inline BlackBox& black_box() {
  static void* const memory =
      mmap(nullptr, sizeof(BlackBox), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw HarnessError("cannot map shared memory");
  return *static_cast<BlackBox*>(memory);
}

inline void send_event(const Event& event) {
  const std::string line = encode(event);
  const Scoped sending(black_box().is_sending, true);
  if (!LineChannel(channel_descriptor).send(line)) _exit(EXIT_FAILURE);
}

[[noreturn]] inline void fail_harness(const std::string& why) {
  send_event(event::Failure{why});
  black_box().broken = true;
  _exit(EXIT_FAILURE);
}

}  // namespace collcheck::sim
