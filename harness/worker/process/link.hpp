// A real rank's line to the driver. It does not depend on the library under test.
#pragma once

#include <atomic>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "common/protocol/protocol.hpp"

namespace collcheck::real {

// What the rank is doing, for those who report.
struct Activity {
  int rank = -1;                   // in the case's communicator
  std::int64_t call = 0;           // the index of its latest one
  bool has_called = false;         // the case has got as far as a collective
  bool is_starting = false;        // in a call that must be local
  bool has_injected = false;       // the failure that the case asks for
  bool is_worn = false;            // the process is not fit for another case
  bool is_of_loaded_code = false;  // of which only the first symptom of each kind is reported, leaks apart
  std::bitset<kind_rows.size()> reported_kinds;

  [[nodiscard]] bool has_reported(Kind kind) const { return reported_kinds[static_cast<std::size_t>(kind)]; }

  bool shows_output = false;                  // what it prints goes to the driver
  std::size_t output_hash = 0;                // of what has gone
  std::optional<PendingTransfer> blocked_in;  // a blocking send or receive of loaded code, on the case's communicator
};
inline Activity activity;

// Grows whenever a message moves.
inline thread_local std::uint64_t message_events = 0;

// For what a tool has seen, which came first.
inline void (*before_telling)() = [] {};

void connect_to_driver(const std::string& host, const std::string& port);
[[nodiscard]] int driver_descriptor();

// In a process that the checked code has made, which must not speak for the rank.
[[nodiscard]] bool is_copy_of_rank();

void tell(const Event& event);

// Calls `keep_moving` now and then, since other ranks may need this one's MPI to act. Ends the process if the driver
// has gone.
std::string await_line(void (*keep_moving)(), int longest_nap_ms);
inline std::atomic<bool> is_awaiting_driver = false;

Symptom own_symptom(Kind kind, std::string what, Role role = Role::called, Stack stack = {});
void report_symptom(Symptom symptom);
void report_refusal(Refusal refusal);

// The process stays until the driver ends the job: otherwise the launcher would cut the other ranks short.
[[noreturn]] void play_dead();

}  // namespace collcheck::real
