// A nonblocking or one-sided call borrows its buffers until it is complete. Meanwhile nothing else may write to them,
// or read one that MPI writes.
#pragma once

#include <array>
#include <deque>
#include <functional>

#include "worker/check/footprint.hpp"
#include "worker/check/witness.hpp"

namespace collcheck {

// What an MPI call does with a buffer. A handle that is 0 is none.
struct Use {
  bool writes = false;
  std::uintptr_t request = 0;  // that completes the call
  std::uintptr_t window = 0;   // whose synchronisation with `target` does
  int target = 0;
  bool is_remote = false;  // the buffer is the target's
  std::uintptr_t atomic_op = 0;
  bool is_passive = false;  // under a lock
};

struct Loan {
  Footprint bytes;
  Use use;
  const Witness* borrower;
  const char* call;
  Frames site;
  std::size_t fingerprint;
  bool is_given_up = false;  // its request was freed while active
};

// The loans of one rank's memory. `by` is the rank that acts, which through a window may be another.
class Loans {
 public:
  [[nodiscard]] bool empty() const { return loans_.empty(); }

  // The current call is to read or write these bytes.
  void check(const Witness& by, std::span<const Elements> parts, const Use& use) const;

  // For a load, a store or a byte function. `site` is only asked for if something is wrong.
  void check_access(const Witness& by, const void* address, std::size_t size, bool writes,
                    const std::function<Frames()>& site);

  // Call it once the bytes are known to exist.
  void lend(const Witness& by, std::span<const Elements> parts, const Use& use);

  void end(const Witness& by, const std::function<bool(const Use&)>& ends);

  // The rank must now learn in some other way when the request is over, so only earlier accesses can be blamed.
  void give_up(std::uintptr_t request);

  // Null if no request is sure to hold any of these bytes.
  [[nodiscard]] const Loan* pending_in(const std::byte* begin, const std::byte* end) const;

 private:
  std::deque<Loan> loans_;
  // For reads and for writes: the latest stretches of memory that were found to be clear of loans.
  std::array<std::array<ByteRange, 4>, 2> clear_stretches_{};
};

// For the elements that one call writes, and those that it reads.
void check_apart(const Witness& by, std::span<const Elements> written, std::span<const Elements> read = {});

}  // namespace collcheck
