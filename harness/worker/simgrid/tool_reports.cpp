#include "worker/simgrid/tool_reports.hpp"

#include <fmt/core.h>

#include <csignal>
#include <cstdlib>

#include "common/basics/errors.hpp"
#include "pass_through.hpp"
#include "worker/simgrid/black_box.hpp"
#include "worker/simgrid/callers.hpp"
#include "worker/simgrid/speedups.hpp"

namespace collcheck::sim {
namespace {

bool is_reporting = false;

// After an injected failure or with shared scratch, buffers stay unfilled through nobody's fault.
bool is_unset_by_design(const ToolError& error, bool data_is_lost) {
  return data_is_lost && error.kind == Kind::uninitialized;
}

Symptom symptom_of(const ToolError& error, int rank, std::string what, const Frames& site) {
  Symptom symptom = describe_tool_error(error, memory_tool->traits.tool, std::move(what), to_stack(site),
                                        [](const Backtrace& stack) { return to_stack(checked_frames(stack)); });
  symptom.rank = rank;
  return symptom;
}

Symptom symptom_of(const ToolError& error, const Rank* rank) {
  const Frames site = error.kind == Kind::leak ? allocating_frames(error.where) : checked_frames(error.where);
  const bool is_in_result = error.kind == Kind::uninitialized && site.depth == 0;
  Symptom symptom = symptom_of(error, witness_of(rank).rank,
                               is_in_result ? "ends up with data that was never set" : deed_of(error), site);
  symptom.details.push_back(fmt::format("{} says: {}", name_of(memory_tool->traits.tool), error.headline));
  return symptom;
}

std::vector<ToolError> leaks_in_heap(bool with_this_case) {
  cases_since_leak_check = 0;
  report_tool_errors();
  const std::vector<std::uintptr_t> roots = copy_suspended_stacks();
  const CheckedMemory& memory = watch::checked_memory();
  // The records keep all blocks reachable, apart from those of one run.
  dynamic_cast<alloc::PassThroughAllocator&>(memory.heap).while_hiding(with_this_case ? memory.generation() : -1, [] {
    memory_tool->log_leaks(shared_buffers.address_space());
  });
  __asm__ volatile("" : : "r"(roots.data()) : "memory");  // or the copy, which nothing here reads, might be left out
  std::vector<ToolError> leaks = memory_tool->take_errors();
  // What the simulator loses by itself is no target's doing.
  std::erase_if(leaks, [](const ToolError& leak) { return allocating_frames(leak.where).depth == 0; });
  return leaks;
}

// A tool may lose its way further out, but what it has of a stack must agree.
bool is_same_allocation(const ToolError& leak, const Symptom& recorded) {
  if (recorded.places.empty()) return false;
  const Stack seen = to_stack(allocating_frames(leak.where));
  const Stack& known = recorded.places.front().stack;
  const auto [in_seen, in_known] = std::mismatch(seen.begin(), seen.end(), known.begin(), known.end());
  return !seen.empty() && (in_seen == seen.end() || in_known == known.end());
}

// Those that a target is to answer for are recorded. Other node tables were made for the harness's own set-up, and
// SimGrid loses the packed copy of every message of an empty type.
bool is_simulators_own(const ToolError& leak) {
  const Owner owner = stock_caller(*std::prev(allocating_frames(leak.where).end())).owner;
  return owner == Owner::node_tables || owner == Owner::request_buffers;
}

Symptom unrecorded(const ToolError& leak) {
  has_tool_reported = true;  // every later check would find it again
  Symptom symptom = symptom_of(leak, nullptr);
  symptom.leaked = leak.blocks;
  return symptom;
}

// Makes an overflow and some leaks for the tool to see. It takes any word in a register or near the stack's top for a
// pointer, and what a compiler leaves there is beyond our control. So more blocks are lost than that can keep alive.
void make_errors() {
  constexpr std::size_t size = 8;
  // Masked, and volatile so that the compiler cannot unmask them early.
  std::array<volatile std::uintptr_t, 32> lost{};
  for (volatile std::uintptr_t& block : lost) block = ~reinterpret_cast<std::uintptr_t>(std::calloc(size, 1));
  if (const void* forbidden = memory_tool->first_forbidden_byte(reinterpret_cast<void*>(~lost.back()), size + 1))
    memory_tool->log_access(forbidden);
  memory_tool->log_leaks(shared_buffers.address_space());
  for (const volatile std::uintptr_t& block : lost) std::free(reinterpret_cast<void*>(~block));
}

}  // namespace

bool report_tool_errors() {
  if (is_reporting || !memory_tool->has_new_errors()) return false;
  const Scoped reporting(is_reporting, true);
  has_tool_reported = true;
  bool must_end = false;
  for (const ToolError& error : memory_tool->take_errors()) {
    if (is_unset_by_design(error, is_scratch_shared() || (world != nullptr && world->gave_up))) continue;
    reporter().report(symptom_of(error, running));
    must_end = has(error.kind, KindFact::is_access);
    if (must_end) break;
  }
  if (must_end) reporter().stop();
  return true;
}

void report_forbidden_access(const void* address, const Witness& rank, const std::string& what, bool writes,
                             const Frames& site) {
  report_tool_errors();
  is_reporting = true;
  memory_tool->log_access(address);
  std::vector<ToolError> errors = memory_tool->take_errors();
  if (errors.empty())
    fail_harness(fmt::format("{} forbids an access, but logs no error", name_of(memory_tool->traits.tool)));
  errors.front().writes = writes;
  rank.report_and_stop(symptom_of(errors.front(), rank.rank, what, site));
}

void add_last_tool_errors(Observation& death) {
  const BlackBox& box = black_box();
  std::vector<Symptom> symptoms;
  for (const ToolError& error : memory_tool->take_errors()) {
    // The signal tells more of a wild pointer, and names it as a native run does.
    const bool is_the_crash = error.is_wild && error.kind == Kind::overflow && box.signal == SIGSEGV;
    if (is_the_crash || is_unset_by_design(error, box.excused)) continue;
    symptoms.push_back(symptom_of(error, nullptr));
    symptoms.back().rank = box.signal != 0 ? box.rank : -1;
    if (!has(error.kind, KindFact::is_access)) continue;
    death.symptoms.clear();
    break;
  }
  death.symptoms.insert(death.symptoms.begin(), symptoms.begin(), symptoms.end());
}

void confirm_leaks(std::vector<Symptom>& leaks) {
  const bool is_only_suspect = cases_since_leak_check == 1;
  std::vector<Symptom> others;
  for (const ToolError& leak : leaks_in_heap(true)) {
    bool is_recorded = false;
    for (Symptom& recorded : leaks) {
      if (!is_same_allocation(leak, recorded)) continue;
      is_recorded = true;
      if (std::exchange(recorded.detector, memory_tool->traits.tool) == Tool::native)
        recorded.details.push_back(fmt::format("{} says: {}", name_of(memory_tool->traits.tool), leak.headline));
    }
    // After an injected failure, the peers' blocks are lost too.
    if (!is_recorded && !world->gave_up && !is_simulators_own(leak)) others.push_back(unrecorded(leak));
  }
  for (Symptom& recorded : leaks) {
    if (recorded.detector != Tool::native) continue;
    recorded.details.push_back(
        fmt::format("{} lets it pass, since something still points to it", name_of(memory_tool->traits.tool)));
  }
  if (is_only_suspect) {
    leaks.insert(leaks.end(), others.begin(), others.end());
  } else {
    black_box().has_unplaced_leak |= !others.empty();
  }
}

void look_for_unrecorded_leaks() {
  // In the middle of a case, only the cases before it can be judged.
  const bool is_over = world == nullptr;
  if (cases_since_leak_check <= (is_over ? 0 : 1)) return;
  const bool is_only_suspect = is_over && cases_since_leak_check == 1;
  for (const ToolError& leak : leaks_in_heap(false)) {
    if (is_simulators_own(leak)) continue;
    Symptom symptom = unrecorded(leak);
    black_box().has_unplaced_leak |= !is_only_suspect;
    if (!is_only_suspect) return;
    const Scoped heard(black_box().muted, false);
    reporter().report(std::move(symptom));
  }
}

void check_memory_tool() {
  make_errors();
  const std::vector<ToolError> errors = memory_tool->take_errors();
  for (const Kind kind : {Kind::overflow, Kind::leak}) {
    if (std::ranges::none_of(errors, [&](const ToolError& error) { return error.kind == kind; }))
      throw HarnessError("{} misses the {} of the self-check, so nothing can be vouched for",
                         name_of(memory_tool->traits.tool), name_of(kind));
  }
  // A rehearsal too, for a tool that translates.
  event::Observed finding;
  for (const ToolError& error : errors) finding.observation.symptoms.push_back(symptom_of(error, nullptr));
  finding.observation.symptoms.front().places.push_back(
      {Role::read, to_stack(stock_caller(code_address(&MPI_Finalize)).frames)});
  static_cast<void>(encode(finding));
}

}  // namespace collcheck::sim
