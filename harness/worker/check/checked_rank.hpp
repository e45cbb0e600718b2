// What the checks keep of one run of a case, and of each of its ranks.
#pragma once

#include <set>

#include "common/basics/random.hpp"
#include "common/model/case.hpp"
#include "common/protocol/protocol.hpp"
#include "failing.hpp"
#include "worker/check/ledger.hpp"
#include "worker/check/loans.hpp"

namespace collcheck {

// A write into one of the caller's buffers.
struct BufferWrite {
  const std::byte* low;
  const std::byte* high;
  Frames site;
  bool has_gaps;
};

struct CheckedRank : Witness {
  int process = 0;  // its place in CaseRun::processes, by which it owns blocks
  Ledger ledger;
  Loans loans;
  GrowthWatch growth;
  std::vector<BufferWrite> writes;
  std::int64_t call = -1;  // the index of its latest call

  int algorithm_depth = 0;                          // failures are injected only inside the target
  std::array<alloc::FailureSchedule, 3> schedules;  // by Injection::Of
  std::set<std::uint64_t> failable_sites;           // those that the trace has
  std::int64_t failed_call = -1;

  alloc::FailureSchedule& schedule_for(Injection::Of of) { return schedules.at(static_cast<std::size_t>(of)); }
  [[nodiscard]] bool was_failed() const {
    return std::ranges::any_of(schedules, std::mem_fn(&alloc::FailureSchedule::has_failed));
  }

  [[nodiscard]] Frames last_writer(const std::byte* address) const {
    // A write that leaves gaps may have missed the byte, so one that does not is the better suspect.
    for (const bool has_gaps : {false, true}) {
      const auto covers = [&](const BufferWrite& write) {
        return write.has_gaps == has_gaps && write.low <= address && address < write.high;
      };
      if (const auto found = std::find_if(writes.rbegin(), writes.rend(), covers); found != writes.rend())
        return found->site;
    }
    return {};
  }
};

struct CaseRun {
  CaseRun(const Case& its_case, const RunOptions& its_options) : c(its_case), options(its_options) {}

  // Counts an attempt of the rank. `caller` is the return address of an MPI call.
  bool is_to_fail(CheckedRank& rank, Injection::Of of, const void* caller = nullptr) {
    if (rank.was_failed() && rank.call == rank.failed_call && of != Injection::Of::local_call)
      ++trace.steps_after_failure;
    // Once a rank has been failed in another way, it only cleans up.
    if (rank.algorithm_depth == 0 || (rank.was_failed() && of != c.fail->of)) return false;
    const bool fails = rank.schedule_for(of).next_fails();
    const int attempts = rank.schedule_for(of).attempts();
    if (caller != nullptr && options.paths && !c.fail) {
      // With its callers, since each of them has a way out of its own.
      std::uint64_t place = 0;
      for (const CodeAddress& address : rank.reporter->stack_of(rank.reporter->frames_from(caller)))
        place = Random({place, address.offset}).next();
      if (rank.failable_sites.insert(place).second)
        trace.failable_calls.push_back({place, rank.rank, attempts, of == Injection::Of::local_call});
    }
    if (fails) rank.reporter->note_injected(attempts);
    if (fails && !std::exchange(gave_up, true)) {
      rank.failed_call = rank.call;
      trace.steps_after_failure = 0;
    }
    return fails;
  }

  const Case& c;
  const RunOptions& options;
  const bool is_stock = !c.target.family->is_loaded();  // the target is a library's own algorithm
  bool traces_blocks = options.trace;
  std::vector<CheckedRank*> processes;   // those that live in this one
  std::vector<ByteRange> shared_memory;  // the addresses that several ranks load from and store to
  Trace trace;
  std::int64_t step = 0;
  bool gave_up = false;  // a rank refused the case or was failed on purpose, so its peers may be left waiting
};

}  // namespace collcheck
