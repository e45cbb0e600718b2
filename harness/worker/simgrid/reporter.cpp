#include "worker/simgrid/reporter.hpp"

#include <fmt/format.h>

#include <bitset>

#include "worker/loader/captured_output.hpp"
#include "worker/simgrid/callers.hpp"
#include "worker/simgrid/debugger.hpp"
#include "worker/simgrid/tool_reports.hpp"
#include "worker/watch/coverage.hpp"

namespace collcheck::sim {
namespace {

std::bitset<kind_rows.size()> reported_kinds;
bool refused = false;
std::set<std::pair<Retention, Stack>> growing_sites;

// With shared scratch or after an injected failure results mean nothing, and peers may wait for ever. Memory must still
// be in order.
bool is_excused(Kind kind) {
  return (is_scratch_shared() && has(kind, KindFact::is_of_data)) ||
         (world != nullptr && world->gave_up && has(kind, KindFact::needs_peers));
}

class SimulatorReporter final : public Reporter {
 public:
  // Leaks are reported for each site; of any other kind, only the case's first symptom.
  void report(Symptom symptom) override {
    if (symptom.is_only_growth()) {
      if (!symptom.places.empty() && growing_sites.emplace(symptom.retention, symptom.places.front().stack).second)
        send_observation({{std::move(symptom)}});
      return;
    }
    // What a tool has seen came first, and may be the cause.
    if (memory_tool) report_tool_errors();
    const Kind kind = symptom.kind;
    if (refused || is_excused(kind) || (has_reported(kind) && symptom.leaked == 0)) return;
    reported_kinds.set(static_cast<std::size_t>(kind));
    if (is_debugged()) stop_if_sought(symptom);
    // A kind that has a site of its own keeps it.
    const bool is_siteless = row_of(kind).site == SiteValue::none;
    if (world != nullptr && world->suspect && !has(kind, KindFact::stands_alone) &&
        (is_siteless || !symptom.places.empty()))
      symptom.places.push_back(*world->suspect);
    if (world != nullptr && world->options.stops_after(symptom) && !black_box().muted) black_box().stop = true;
    send_observation({.symptoms = {std::move(symptom)}, .binding_involved = is_binding_involved()});
  }

  bool has_reported(Kind kind) override { return reported_kinds[static_cast<std::size_t>(kind)]; }
  void stop() override { end_process(); }

  void stop_without_memory(bool is_endless, const Frames& site) override {
    const Witness witness = witness_of(running);
    Symptom symptom = overrun_symptom(Overrun::memory, witness.rank);
    witness.add_place(symptom, Role::stopped, site);
    is_endless ? report(symptom) : report_refusal(unchecked(past_scratch_cap()));
    end_process();
  }

  Stack stack_of(const Frames& frames) override { return to_stack(frames); }
  Frames frames_from(const void* return_address) override { return checked_caller(return_address); }
  void pass_site(const Frames& site) override { sim::pass_site(site); }
  bool judges_buffers() override { return !running->was_failed() && !is_scratch_shared(); }
  bool may_read_unset_bytes() override { return !memory_tool; }

  bool is_unmatched(std::uintptr_t request) override {
    const Transfer* transfer = transfer_of(watch::from_value<MPI_Request>(request));
    return transfer != nullptr && transfer->given_up && transfer->unmatched;
  }

  bool may_be_unmatched(std::uintptr_t request) override {
    const Transfer* transfer = transfer_of(watch::from_value<MPI_Request>(request));
    return transfer != nullptr && (transfer->unmatched || transfer->is_collective());
  }
};

}  // namespace

Reporter& reporter() {
  static SimulatorReporter own;
  return own;
}

void send_observation(Observation observation) {
  if (!black_box().muted) send_event(event::Observed{black_box().index, std::move(observation)});
}

void begin_reports(std::size_t index) {
  black_box().index = index;
  black_box().case_ended = false;
  reported_kinds.reset();
  growing_sites.clear();
  refused = false;
}

bool has_reported_a_fault() { return reported_kinds.any(); }

bool is_binding_involved() {
  if (world == nullptr || !world->is_stock || world->c.entry == Entry::direct) return false;
  return world->has_in_place_call || world->c.call.operation.form != Form::blocking ||
         (running != nullptr && running->phase == Phase::binding);
}

void report_refusal(Refusal refusal) {
  if (!std::exchange(refused, true)) send_observation({.refusal = std::move(refusal)});
}

void report_trace() {
  if (world == nullptr) return;
  if (Observation covered; !(covered.feedback = watch::take_feedback()).features.empty() || world->options.comparisons)
    send_observation(covered);
  if (!world->options.trace) return;
  Trace trace = world->trace;
  trace.output = printed_output();
  trace.shared_scratch = is_scratch_shared() ? static_cast<std::int64_t>(shared_buffers.size()) : 0;
  std::set<std::uint32_t> branches;
  for (int rank = 0; rank < world->c.comm_size(); ++rank) {
    Rank& state = member(rank);
    trace.allocations.push_back(state.schedule_for(Injection::Of::allocation).attempts());
    trace.communications.push_back(state.schedule_for(Injection::Of::communication).attempts());
    // A failed rank that ends the program on purpose has nothing left to free.
    if (state.finished || (&state == running && state.phase == Phase::target && state.site == nullptr))
      branches.insert(state.branches.taken.begin(), state.branches.taken.end());
  }
  trace.branches.assign(branches.begin(), branches.end());
  send_observation({.trace = std::move(trace)});
}

void end_process() {
  if (memory_tool) report_tool_errors();
  report_trace();
  black_box().case_ended = true;
  if (memory_tool) look_for_unrecorded_leaks();
  _exit(EXIT_SUCCESS);
}

void cannot_simulate(std::string_view what) {
  report_refusal(beyond_simulator(fmt::format("SimGrid lacks {}", what)));
  end_process();
}

}  // namespace collcheck::sim
