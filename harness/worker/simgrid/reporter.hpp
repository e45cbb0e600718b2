// How the process that runs cases tells what it sees. It may die at any moment, so it keeps nothing back.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "common/protocol/overrun.hpp"
#include "common/protocol/protocol.hpp"
#include "worker/simgrid/black_box.hpp"
#include "worker/simgrid/state.hpp"

namespace collcheck::sim {

Symptom make_symptom(Kind kind, const Rank* rank, std::string what);
void add_place(Symptom& symptom, Role role, const Frames& frames);

void begin_reports(std::size_t index);
void send_observation(Observation observation);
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

// Leaves the case unchecked.
[[noreturn]] void cannot_simulate(std::string_view what);

}  // namespace collcheck::sim
