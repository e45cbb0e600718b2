// How the process that runs cases tells what it sees. It may die at any moment, so it keeps nothing back.
#pragma once

#include "worker/simgrid/black_box.hpp"
#include "worker/simgrid/state.hpp"

namespace collcheck::sim {

void begin_reports(std::size_t index);
void send_observation(Observation observation);
[[nodiscard]] bool has_reported_a_fault();

// Whether SimGrid's binding could be the cause of what goes wrong now.
[[nodiscard]] bool is_binding_involved();

void report_refusal(Refusal refusal);
void report_trace();

// For when the process is not fit to go on. The next case gets a new one.
[[noreturn]] void end_process();

// Leaves the case unchecked.
[[noreturn]] void cannot_simulate(std::string_view what);

}  // namespace collcheck::sim
