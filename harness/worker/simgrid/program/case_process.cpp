#include "worker/simgrid/program/case_process.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "common/basics/errors.hpp"
#include "common/basics/system_limits.hpp"
#include "common/basics/text.hpp"
#include "common/protocol/overrun.hpp"
#include "worker/loader/captured_output.hpp"
#include "worker/loader/consumption.hpp"
#include "worker/simgrid/callers.hpp"
#include "worker/simgrid/debugger.hpp"
#include "worker/simgrid/hooks.hpp"
#include "worker/simgrid/reporter.hpp"
#include "worker/simgrid/speedups.hpp"
#include "worker/simgrid/watchdog.hpp"

namespace collcheck::sim {
namespace {

constexpr timespec look_period{0, 20'000'000};
constexpr double look_seconds = 1e-9 * look_period.tv_nsec;

class Supervisor {
 public:
  explicit Supervisor(pid_t child) : child_(child) {}

  // Returns the wait status.
  int wait(const sigset_t& child_signal) {
    BlackBox& box = black_box();
    int status = 0;
    for (pid_t changed = 0; (changed = waitpid(child_, &status, WNOHANG | WUNTRACED)) >= 0;) {
      if (changed > 0 && !WIFSTOPPED(status)) break;
      if (changed > 0) announce_stop(child_);
      if (sigtimedwait(&child_signal, nullptr, &look_period) < 0 && !box.stopped_at) look(box);
    }
    if (box.overrun == Overrun::time && consumption_) box.overrun = consumption_->habit();
    return status;
  }

 private:
  void look(BlackBox& box) {
    constexpr int looks_of_grace = 25;
    if (box.overrun != Overrun::none) {
      if (++looks_since_stop_ > looks_of_grace) kill(child_, SIGKILL);
    } else if (const Overrun overrun = find_overrun(box); overrun != Overrun::none) {
      box.overrun = overrun;
      kill(child_, SIGALRM);
      kill(child_, SIGCONT);
    }
  }

  Overrun find_overrun(const BlackBox& box) {
    // A process that has yet to begin a case has no allowance.
    if (std::exchange(restarts_, box.restarts) != box.restarts) {
      turn_start_bytes_ = consumption_.emplace(child_).status().resident_bytes;
      seconds_asleep_ = 0;
    }
    if (!consumption_) return Overrun::none;
    const Allowance& most = box.allowance;
    if (const Overrun overrun = consumption_->look(most.case_bytes); overrun != Overrun::none) return overrun;
    const ProcessStatus& status = consumption_->status();
    if (std::exchange(turns_, box.turns) != box.turns) turn_start_bytes_ = status.resident_bytes;
    if (status.resident_bytes > turn_start_bytes_ + most.rank_bytes) return Overrun::memory;
    if ((status.state == 'S' || status.state == 'T') && !box.is_sending) seconds_asleep_ += look_seconds;
    if (seconds_asleep_ > most.seconds_asleep) return Overrun::sleep;
    return consumption_->processor_seconds() > most.processor_seconds + 1 ? Overrun::time : Overrun::none;
  }

  pid_t child_;
  std::optional<Consumption> consumption_;  // since the watchdog was restarted
  std::uint64_t restarts_ = 0;
  std::uint64_t turns_ = 0;
  std::size_t turn_start_bytes_ = 0;
  double seconds_asleep_ = 0;
  int looks_since_stop_ = 0;
};

// Each one's own children come to this process, which is a subreaper.
void end_orphans() {
  while (has_child_process()) {
    for (const pid_t process : all_processes()) {
      const std::optional<ProcessStatus> status = process_status(process);
      if (status && status->parent == getpid() && kill(process, SIGKILL) == 0) waitpid(process, nullptr, __WALL);
    }
  }
}

[[noreturn]] void work_and_exit(const std::function<void()>& work) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  // A copy that the checked code makes behind the C library's back then dies before it can speak for this process.
  madvise(&black_box(), sizeof(BlackBox), MADV_DONTFORK);
  if (memory_tool) memory_tool->attach();
  start_watchdog();
  try {
    work();
  } catch (const std::exception& error) {
    fail_harness(error_text(error));
  }
  end_process();
}

std::vector<std::string> last_lines(std::string_view output, std::size_t most) {
  std::vector<std::string> lines;
  while (!(output = trim(output)).empty() && lines.size() < most) {
    const std::size_t start = output.rfind('\n') + 1;
    const std::string_view line = output.substr(start);
    output.remove_suffix(line.size());
    const auto noise = {"(backtrace", "Backtrace",      "The quickest",   "For rank 0, the quickest",
                        "To get",     "Possible cause", "Current handle", "Allocated "};
    if (std::ranges::none_of(noise, [&](const char* words) { return line.starts_with(words); }))
      lines.emplace(lines.begin(), line.substr(0, 300));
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
  return checked_frames(box.backtrace().subspan(std::min<std::size_t>(own_frames, box.depth)));
}

}  // namespace

int in_new_process(const std::function<void()>& work) {
  black_box() = {};
  drop_output();
  sigset_t child_signal;
  sigemptyset(&child_signal);
  sigaddset(&child_signal, SIGCHLD);
  sigprocmask(SIG_BLOCK, &child_signal, nullptr);
  const pid_t child = fork();
  if (child < 0) throw HarnessError("cannot fork: {}", error_text(errno));
  if (child == 0) {
    sigprocmask(SIG_UNBLOCK, &child_signal, nullptr);
    work_and_exit(work);
  }
  const int status = Supervisor(child).wait(child_signal);
  end_orphans();
  if (black_box().broken) _exit(EXIT_FAILURE);
  // Half a line has gone to the driver, or a tool's last check is lost. The driver will start afresh.
  if ((black_box().is_sending && (WIFSIGNALED(status) || black_box().signal != 0)) ||
      (memory_tool && has_been_killed(status)))
    raise(SIGKILL);
  return status;
}

bool has_been_killed(int wait_status) { return was_killed(wait_status) && black_box().overrun == Overrun::none; }

Observation examine_death(int wait_status, std::string_view output) {
  const BlackBox& box = black_box();
  Observation observation;
  observation.binding_involved = box.binding_involved;
  if (box.lacks_instruction) observation.refusal = lacking_instruction();
  if (box.excused || box.lacks_instruction) return observation;

  Symptom symptom{Kind::crash, box.signal != 0 ? box.rank : -1};
  const std::vector<std::string> said = last_lines(output, 2);
  const std::string last = said.empty() ? "" : said.back();
  if (box.overrun != Overrun::none) {
    symptom = overrun_symptom(box.overrun, symptom.rank);
  } else if (box.signal == SIGABRT && address_limit() && last.find("emory allocation of") != std::string::npos) {
    return {.refusal = unchecked(past_address_limit()), .binding_involved = box.binding_involved};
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
  if (!is_by_chance)
    witness_of(nullptr).add_place(symptom, box.overrun != Overrun::none ? Role::stopped : Role::died, frames);
  observation.symptoms.push_back(std::move(symptom));
  return observation;
}

}  // namespace collcheck::sim
