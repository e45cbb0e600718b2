#include "worker/simgrid/watchdog.hpp"

#include <execinfo.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <new>

#include "common/basics/system_limits.hpp"
#include "common/model/layout.hpp"
#include "worker/simgrid/debugger.hpp"
#include "worker/simgrid/hooks.hpp"
#include "worker/simgrid/reporter.hpp"

namespace collcheck::sim {
namespace {

constexpr double tick_seconds = 0.02;

// Limits on processor time: for the whole case, and for a rank that computes without calling MPI.
constexpr double case_seconds = 0.6;
constexpr double stall_seconds = 0.08;
constexpr double seconds_a_byte = 4e-8;
constexpr double seconds_a_message = 1e-4;
constexpr double patient_case_factor = 15;
constexpr double patient_stall_factor = 25;
constexpr double patient_tool_factor = 4;

// On the clock, for a process that sleeps or waits for input.
constexpr double seconds_asleep = 0.2;

struct Counter {
  std::atomic<int> count = 0;
  std::atomic<int> limit = INT32_MAX;

  bool runs_out() { return ++count > limit; }
};

Counter case_ticks;
Counter stall_ticks;
std::int64_t yields_at_last_tick = 0;

[[noreturn]] __attribute__((noinline)) void record_and_exit(int signal, Overrun overrun, const void* fault_address) {
  if (is_debugged()) stop_for_debugger(event::Stopped::At::fault);
  BlackBox& box = black_box();
  box.signal = signal;
  box.overrun = overrun;
  box.fault_address = fault_address;
  box.rank = running == nullptr ? -1 : running->rank;
  box.site = running == nullptr ? Frames() : running->current_site();
  box.binding_involved = is_binding_involved();
  // SimGrid's own allocators abort when they fail.
  const bool gives_up =
      signal == SIGABRT && running != nullptr && running->was_failed() && world->is_stock && running->site == nullptr;
  box.excused =
      gives_up || (overrun != Overrun::none && overrun != Overrun::fork && world != nullptr && world->gave_up);
  // Last, since a smashed stack may kill the process here.
  box.record_backtrace();
  _exit(EXIT_FAILURE);
}

// The parent sends SIGALRM when it has found an overrun.
void on_fatal_signal(int signal, siginfo_t* info, void* /*context*/) {
  black_box().lacks_instruction =
      signal == SIGILL && world != nullptr && !world->is_stock && is_for_other_processor(info->si_addr);
  record_and_exit(signal, black_box().overrun, info->si_addr);
}

void on_tick(int signal, siginfo_t* /*info*/, void* /*context*/) {
  const bool moved = std::exchange(yields_at_last_tick, yields) != yields;
  if (moved || running == nullptr || !running->is_checked()) {
    stall_ticks.count = 0;
    ++black_box().turns;
  }
  // Half a line would be of no use to the driver.
  if ((stall_ticks.runs_out() || case_ticks.runs_out()) && !black_box().is_sending)
    record_and_exit(signal, Overrun::time, nullptr);
}

void handle(int signal, void (*handler)(int, siginfo_t*, void*)) {
  struct sigaction action {};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  sigfillset(&action.sa_mask);
  sigaction(signal, &action, nullptr);
}

}  // namespace

void start_watchdog() {
  static std::array<std::byte, std::size_t{1} << 16> signal_stack;
  const stack_t stack{signal_stack.data(), 0, signal_stack.size()};
  sigaltstack(&stack, nullptr);
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGALRM})
    handle(signal, &on_fatal_signal);
  handle(SIGPROF, &on_tick);
  const timeval period{0, static_cast<long>(tick_seconds * 1e6)};
  const itimerval ticking{period, period};
  setitimer(ITIMER_PROF, &ticking, nullptr);
  // The copy would hold every rank.
  pthread_atfork([] { record_and_exit(SIGABRT, Overrun::fork, nullptr); }, nullptr, nullptr);
  if (address_limit()) {
    std::set_new_handler([] {
      std::set_new_handler(nullptr);
      reporter().stop_without_memory(false, {});
    });
  }
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
}

void watch_case(const Case& c, const RunOptions& options) {
  const double ranks = c.world_size();
  double bytes = static_cast<double>(timed_bytes(c.call, c.shape()));
  for (const Call& call : c.after) bytes += static_cast<double>(buffer_bytes(call, c.shape()));
  const double calls = (c.calls + static_cast<double>(c.after.size())) * c.comms *
                       static_cast<double>(std::min<std::int64_t>(options.repeat * c.rounds, 256));
  const double whole = case_seconds + calls * (bytes * seconds_a_byte + ranks * ranks * seconds_a_message);
  const double stall = stall_seconds + bytes * seconds_a_byte;
  const double slowdown = memory_tool ? memory_tool->traits.slowdown : 1;
  const auto ticks = [&](double seconds) { return static_cast<int>(std::min(seconds * slowdown / tick_seconds, 1e9)); };
  // A tool's slowdown is generous already.
  const auto patience = [&](double factor) {
    return !options.has_long_limits() ? 1 : memory_tool ? patient_tool_factor : factor;
  };
  case_ticks.limit = ticks(whole * patience(patient_case_factor));
  stall_ticks.limit = ticks(stall * patience(patient_stall_factor));
  const std::size_t rank_bytes =
      rank_memory_allowance(std::max(static_cast<std::int64_t>(bytes), buffer_bytes(c.call, c.shape())));
  black_box().allowance = {
      case_ticks.limit * tick_seconds,
      std::max<double>(seconds_asleep * slowdown, options.has_long_limits() ? patient_seconds_asleep : 0),
      rank_bytes * static_cast<std::size_t>(c.world_size()), rank_bytes};
  restart_watchdog();
}

void restart_watchdog() {
  case_ticks.count = stall_ticks.count = 0;
  ++black_box().restarts;
}

}  // namespace collcheck::sim
