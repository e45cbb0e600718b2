#include "worker/process/last_words.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <thread>

#include "common/basics/text.hpp"
#include "common/protocol/overrun.hpp"
#include "worker/loader/captured_output.hpp"
#include "worker/loader/consumption.hpp"
#include "worker/process/blame.hpp"
#include "worker/process/guarded_buffers.hpp"
#include "worker/process/link.hpp"
#include "worker/process/polling.hpp"
#include "worker/process/thread_state.hpp"

namespace collcheck::real {
namespace {

// Neither limit counts time in which the rank is ready to run but has no core.
constexpr int tick_ms = 200;
constexpr std::int64_t nanoseconds_a_second = 1'000'000'000;
std::atomic<std::int64_t> most_processor_ns = INT64_MAX;
std::atomic<int> most_sleeping_ticks = INT32_MAX;
std::atomic<std::size_t> most_taken_bytes = SIZE_MAX / 2;
std::atomic<std::uint64_t> restarts = 0;

// Set before the rank is sent SIGALRM.
std::atomic<Overrun> found_overrun = Overrun::none;

// While the stack is searched for its place.
thread_local Symptom* unplaced = nullptr;

// The first is usually the cause, and the rest the library's backtrace.
std::vector<std::string> first_lines_of_output() {
  constexpr std::size_t most_lines = 2;
  const std::string text = start_of_output(1000);
  std::vector<std::string> lines;
  for (std::string_view rest = trim(text); !rest.empty() && lines.size() < most_lines;) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    if (line.front() != '/') lines.emplace_back(line.substr(0, 300));
    rest = trim(rest.substr(line.size()));
  }
  return lines;
}

[[noreturn]] void die_with_output(std::string what) {
  if (activity.has_injected) play_dead();
  Symptom symptom = own_symptom(Kind::crash, std::move(what));
  symptom.details = first_lines_of_output();
  die_of(std::move(symptom), Role::died);
}

[[noreturn]] void die_of_overrun(Overrun overrun) {
  abandon_heap();
  die_of(overrun_symptom(overrun, activity.rank), Role::stopped);
}

bool is_write(const ucontext_t& context) {
  constexpr int write_bit = 2;
  return (context.uc_mcontext.gregs[REG_ERR] & write_bit) != 0;
}

// Nothing lies there, so the rank can go on.
bool survive_overflow(const std::byte* address, bool writes) {
  constexpr std::size_t most_pages = 4096;
  const Tracking off(false);
  if (unseal_and_report(address)) return true;
  std::optional<Symptom> symptom = describe_guarded_access(address, writes);
  if (!symptom || symptom->kind != Kind::overflow) return false;
  const std::size_t pages = open_page_at(address);
  if (pages == 1) {
    symptom->places.push_back({writes ? Role::written : Role::read, stack_of(checked_frames())});
    report_symptom(std::move(*symptom));
  }
  return pages < most_pages;
}

std::string describe_signal(int signal, const siginfo_t& info, const ucontext_t& context) {
  if (signal == SIGFPE) return "divides by zero (SIGFPE)";
  if (signal != SIGSEGV) return fmt::format("dies of signal {} ({})", signal, strsignal(signal));
  constexpr std::intptr_t near = 1 << 20;
  const auto bits = reinterpret_cast<std::intptr_t>(info.si_addr);
  if (std::abs(bits - context.uc_mcontext.gregs[REG_RSP]) < near) return "overflows its stack (SIGSEGV)";
  const bool is_null = info.si_code != SI_KERNEL && std::abs(bits) < near;
  return is_null ? "uses a null pointer or MPI_IN_PLACE as an address (SIGSEGV)" : "uses a wild pointer (SIGSEGV)";
}

void on_fatal_signal(int signal, siginfo_t* info, void* raw_context) {
  const auto* address = static_cast<const std::byte*>(info->si_addr);
  const ucontext_t& context = *static_cast<ucontext_t*>(raw_context);
  if (Symptom* symptom = std::exchange(unplaced, nullptr)) {
    symptom->details.emplace_back("the stack is overwritten, so the place is unknown");
    report_symptom(std::move(*symptom));
    play_dead();
  }
  if (signal == SIGSEGV && survive_overflow(address, is_write(context))) return;
  abandon_heap();
  if (signal == SIGILL && is_for_other_processor(address)) {
    report_refusal(lacking_instruction());
    play_dead();
  }
  if (signal == SIGABRT) die_with_output("aborts");
  if (signal == SIGALRM && found_overrun != Overrun::none) die_of_overrun(found_overrun);
  const auto access = signal == SIGSEGV ? describe_guarded_access(address, is_write(context)) : std::nullopt;
  die_of(access.value_or(own_symptom(Kind::crash, describe_signal(signal, *info, context))), Role::died);
}

// The code may have blocked the signal. Then its place stays unknown.
void stop_rank(pthread_t rank, Overrun overrun) {
  constexpr int ticks_of_grace = 3;
  static int ticks = 0;
  found_overrun = overrun;
  pthread_kill(rank, SIGALRM);
  if (++ticks != ticks_of_grace) return;
  report_symptom(overrun_symptom(overrun, activity.rank));
  tell(event::Dead{activity.has_called});
}

// Also ends the process when the driver has gone, whatever the rank is doing.
void watch_rank(pthread_t rank) {
  constexpr std::int64_t least_polling_ns = 200'000;  // in one tick
  clockid_t clock{};
  pthread_getcpuclockid(rank, &clock);
  std::optional<Consumption> consumption;
  std::uint64_t seen_restarts = 0;
  std::uint64_t seen_polls = 0;
  std::int64_t started_ns = 0;
  std::int64_t used_ns = 0;
  int sleeping_ticks = 0;
  for (pollfd gone{driver_descriptor(), POLLRDHUP, 0}; poll(&gone, 1, tick_ms) <= 0;) {
    timespec used{};
    clock_gettime(clock, &used);
    const std::int64_t before_ns = std::exchange(used_ns, used.tv_sec * nanoseconds_a_second + used.tv_nsec);
    const std::uint64_t polls_before = std::exchange(seen_polls, polls.load());
    const bool is_polling = polls_before != seen_polls && used_ns - before_ns >= least_polling_ns;
    if (is_awaiting_driver) {
      consumption.reset();
    } else if (!consumption || restarts != seen_restarts) {
      consumption.emplace(getpid());
      seen_restarts = restarts;
      started_ns = used_ns;
      sleeping_ticks = 0;
    } else if (const Overrun overrun = consumption->look(most_taken_bytes); overrun != Overrun::none) {
      stop_rank(rank, overrun);
    } else if (used_ns - started_ns > most_processor_ns) {
      stop_rank(rank, consumption->habit());
    } else if (!is_polling && consumption->status().state == 'S' && ++sleeping_ticks > most_sleeping_ticks) {
      stop_rank(rank, Overrun::sleep);
    }
  }
  _exit(EXIT_SUCCESS);
}

}  // namespace

void listen_for_the_end() {
  capture_output();
  static std::array<std::byte, std::size_t{256} << 10> signal_stack;
  const stack_t stack{signal_stack.data(), 0, signal_stack.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action {};
  action.sa_sigaction = &on_fatal_signal;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGALRM}) {
    // The handler itself faults when it reads an overwritten stack.
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | (signal == SIGSEGV ? SA_NODEFER : 0);
    sigaction(signal, &action, nullptr);
  }
  on_exit(
      [](int status, void* /*unused*/) {
        if (is_copy_of_rank()) return;
        abandon_heap();
        die_with_output(fmt::format("calls exit({})", status));
      },
      nullptr);
  pthread_atfork([] { die_of_overrun(Overrun::fork); }, nullptr, nullptr);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  std::thread(watch_rank, pthread_self()).detach();
}

void set_time_limits(std::int64_t bytes, bool patient) {
  constexpr std::int64_t nanoseconds_a_byte = 100;
  constexpr int sleeping_ticks = 3;
  const int factor = (patient ? 8 : 1) * (memcheck != nullptr ? valgrind_slowdown : 1);
  most_processor_ns = factor * (nanoseconds_a_second / 2 + nanoseconds_a_byte * bytes);
  most_sleeping_ticks = (patient || memcheck != nullptr ? 8 : 1) * sleeping_ticks;
  most_taken_bytes = rank_memory_allowance(bytes);
  restart_time_limits();
}

void restart_time_limits() { ++restarts; }

void die_of(Symptom symptom, Role role) {
  abandon_heap();
  unplaced = &symptom;
  const alloc::Frames frames = checked_frames();
  unplaced = nullptr;
  if (Stack stack = stack_of(frames); !stack.empty()) symptom.places.push_back({role, std::move(stack)});
  report_symptom(std::move(symptom));
  play_dead();
}

void die_without_memory(bool is_endless) {
  if (is_endless) die_of_overrun(Overrun::memory);
  abandon_heap();
  report_refusal(unchecked(past_scratch_cap()));
  play_dead();
}

}  // namespace collcheck::real
