// The part of a rank's host that is the same on every engine.
#pragma once

#include "worker/call/host.hpp"
#include "worker/watch/coverage.hpp"
#include "worker/watch/loaded_code.hpp"

namespace collcheck::watch {

class CheckedHost : public Host {
 public:
  MPI_Comm world() override { return rank().world; }
  LoadedEntry* entry() override { return current_run()->is_stock ? nullptr : &loaded_entry(); }
  Stack last_writer(const std::byte* address) override {
    return rank().reporter->stack_of(rank().last_writer(address));
  }

  Stack trail() override { return trail_of(rank()); }

  void note_communicator(MPI_Comm comm) override {
    rank().ledger.note_fresh({Sort::communicator, value_of(comm)});
    if (comm != world()) library().note_made({Sort::communicator, value_of(comm)});
  }

  void note_freed(MPI_Comm comm) override { rank().ledger.note_stale({Sort::communicator, value_of(comm)}, {}); }

  void entering(std::int64_t index) override {
    rank().call = index;
    rank().growth.note_call(rank().ledger.holdings);
  }

  void note_calls_over() override { rank().growth.note_calls_over(rank().ledger.holdings, rank()); }
  void report(Symptom symptom) override { rank().reporter->report(std::move(symptom)); }
  void report_from_callback(Kind kind, std::string what) override {
    report(rank().symptom(kind, std::move(what), Role::called, rank().current_site()));
  }
};

}  // namespace collcheck::watch
