#include "worker/simgrid/program/post_mortem.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "common/basics/system_limits.hpp"
#include "common/basics/text.hpp"
#include "common/protocol/scratch_limits.hpp"
#include "worker/simgrid/callers.hpp"
#include "worker/simgrid/hooks.hpp"
#include "worker/simgrid/reporter.hpp"
#include "worker/simgrid/stacks.hpp"

namespace collcheck::sim {
namespace {

std::vector<std::string> last_lines(std::string_view output, std::size_t most) {
  std::vector<std::string> lines;
  while (!(output = trim(output)).empty() && lines.size() < most) {
    const std::size_t start = output.rfind('\n') + 1;
    const std::string_view line = output.substr(start);
    output.remove_suffix(line.size());
    const auto noise = {"(backtrace", "Backtrace",      "The quickest",   "For rank 0, the quickest",
                        "To get",     "Possible cause", "Current handle", "Allocated "};
    if (std::none_of(noise.begin(), noise.end(), [&](const char* words) { return line.starts_with(words); })) {
      lines.emplace(lines.begin(), line.substr(0, 300));
    }
  }
  return lines;
}

std::string describe_signal(int signal, const void* address) {
  if (signal == SIGABRT) return "aborts";
  if (signal == SIGFPE) return "divides by zero (SIGFPE)";
  if (signal != SIGSEGV) return fmt::format("dies of signal {} ({})", signal, strsignal(signal));
  if (is_on_a_stack(address)) return "overflows its stack (SIGSEGV)";
  constexpr std::intptr_t near = 1 << 20;
  const auto bits = reinterpret_cast<std::intptr_t>(address);
  const auto in_place = reinterpret_cast<std::intptr_t>(MPI_IN_PLACE);
  if (bits >= in_place && bits < in_place / 2) return "uses MPI_IN_PLACE as an address (SIGSEGV)";
  return bits > -near && bits < near ? "uses a null or wild pointer (SIGSEGV)" : "uses a wild pointer (SIGSEGV)";
}

// A backtrace from a handler starts with two frames of the watchdog and the signal's trampoline.
Frames frames_at_death(const BlackBox& box) {
  if (box.site.depth > 0) return box.site;
  constexpr std::size_t own_frames = 3;
  return checked_frames(std::span(box.backtrace).first(box.depth).subspan(std::min(own_frames, box.depth)));
}

}  // namespace

Observation examine_death(int wait_status, std::string_view output) {
  const BlackBox& box = black_box();
  Observation observation;
  observation.binding_involved = box.binding_involved;
  if (box.lacks_instruction) observation.refusal = lacking_instruction();
  if (box.excused || box.lacks_instruction) return observation;

  Symptom symptom = make_symptom(Kind::crash, nullptr, "");
  symptom.rank = box.signal != 0 ? box.rank : -1;
  const std::vector<std::string> said = last_lines(output, 2);
  const std::string last = said.empty() ? "" : said.back();
  if (box.overrun != Overrun::none) {
    symptom = overrun_symptom(box.overrun, symptom.rank);
  } else if (box.signal == SIGABRT && address_limit() && last.find("emory allocation of") != std::string::npos) {
    observation.refusal = unchecked(past_address_limit());
    return observation;
  } else if (box.signal == SIGABRT && last.starts_with("Not yet implemented")) {
    observation.refusal =
        beyond_simulator("SimGrid lacks " + last.substr(last.find("MPI_"), last.find('.') - last.find("MPI_")));
    return observation;
  } else if (box.signal == SIGABRT && last.ends_with("instead of MPI_SUCCESS")) {
    symptom.kind = Kind::error_return;
    symptom.what = "meets a fatal MPI error: " + last;
    if (said.size() > 1) symptom.details = {said.front()};
  } else if (box.signal != 0 || WIFSIGNALED(wait_status)) {
    const int signal = box.signal != 0 ? box.signal : WTERMSIG(wait_status);
    symptom.what = describe_signal(signal, box.fault_address);
    if (signal == SIGABRT) symptom.details = said;
  } else {
    symptom.what = fmt::format("ends the process with status {}", WEXITSTATUS(wait_status));
  }
  // Where an endless recursion runs out of stack is chance, and would make one fault look like several.
  const Frames frames = frames_at_death(box);
  const bool is_by_chance =
      box.signal == SIGSEGV && is_on_a_stack(box.fault_address) && simgrid_library().contains(frames.addresses.front());
  if (!is_by_chance) add_place(symptom, box.overrun != Overrun::none ? Role::stopped : Role::died, frames);
  observation.symptoms.push_back(std::move(symptom));
  return observation;
}

}  // namespace collcheck::sim
