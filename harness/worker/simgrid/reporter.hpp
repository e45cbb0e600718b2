// How the process that runs cases tells what it sees. It may die at any moment, so it keeps nothing back.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "common/protocol/overrun.hpp"
#include "common/protocol/protocol.hpp"
#include "worker/simgrid/debugger.hpp"
#include "worker/simgrid/state.hpp"

namespace collcheck::sim {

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
  Frames site;
  std::array<const void*, 64> backtrace;
  std::size_t depth;
  std::optional<event::Stopped::At> stopped_at;
  std::optional<Moment> wanted_moment;
};

BlackBox& black_box();

void send_event(const Event& event);

Symptom make_symptom(Kind kind, const Rank* rank, std::string what);
void add_place(Symptom& symptom, std::string_view role, const Frames& frames);

void begin_reports(std::size_t index);
[[nodiscard]] bool has_reported(Kind kind);
[[nodiscard]] bool has_reported_a_fault();

// Whether SimGrid's binding could be the cause of what goes wrong now.
[[nodiscard]] bool is_binding_involved();

// Leaks are reported for each site; of any other kind, only the case's first symptom.
void report(Symptom symptom);
void report_refusal(Refusal refusal);
void report_trace();

// For when the process is not fit to go on. The next case gets a new one.
[[noreturn]] void end_process();

// Because the case can get no more memory: it is a fault if it asks for it without end, and else unsupported.
[[noreturn]] void end_without_memory(bool is_endless, const Frames& site = {});

[[noreturn]] void fail_harness(const std::string& why);

}  // namespace collcheck::sim
