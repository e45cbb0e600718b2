#include "worker/process/polling.hpp"

#include <dlfcn.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <fstream>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "worker/loader/loaded_frames.hpp"
#include "worker/process/blame.hpp"
#include "worker/process/link.hpp"
#include "worker/process/thread_state.hpp"

namespace collcheck::real {
namespace {

constexpr useconds_t naps_a_report_us = 10'000;

thread_local bool is_counting = false;

thread_local std::uint64_t events_reported = 0;
thread_local useconds_t idle_us = 0;  // the naps since a message last moved
thread_local int own_yields = 0;      // likewise
thread_local useconds_t unreported_us = 0;
thread_local std::uint64_t yields = 0;

std::vector<PendingTransfer> own_wait() {
  const alloc::Frames frames = activity.is_of_loaded_code ? checked_frames() : alloc::Frames();
  if (!is_in_loaded_code(frames.addresses.front())) return {};
  const Stack stack = stack_of(frames);
  std::vector<PendingTransfer> pending = {
      {.rank = activity.rank, .stack = stack, .form = PendingTransfer::Form::position}};
  if (activity.blocked_in) pending.emplace_back(*activity.blocked_in).stack = stack;
  return pending;
}

// Between ranks that all wait, a yield is far cheaper than a timer. Beside a busy process it costs that one's whole
// time slice, so after a slow one there are none for a while.
bool yield_if_cheap() {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  constexpr int most_in_a_row = 50;
  constexpr Clock::duration slow = 2ms;
  thread_local Clock::time_point not_before;
  thread_local Clock::duration lay_off = slow;
  const Clock::time_point start = Clock::now();
  if (own_yields == most_in_a_row || start < not_before) return false;
  ++own_yields;
  syscall(SYS_sched_yield);
  const Clock::time_point end = Clock::now();
  const bool was_slow = end - start >= slow;
  if (was_slow) not_before = end + lay_off;
  lay_off = std::clamp<Clock::duration>(was_slow ? 2 * lay_off : lay_off - lay_off / 16, slow, 1s);
  return true;
}

// To read a page that nobody has used would take space in /dev/shm.
std::uint64_t sample_of_used_pages(std::uintptr_t from, std::uintptr_t to) {
  constexpr std::size_t page = 4096;
  constexpr std::size_t stride = 256;
  std::vector<unsigned char> is_used((to - from) / page);
  mincore(reinterpret_cast<void*>(from), to - from, is_used.data());
  std::uint64_t sum = 0;
  for (std::uintptr_t at = from; at < to; at += stride) {
    if ((is_used[(at - from) / page] & 1) != 0) sum += *reinterpret_cast<const volatile std::uint64_t*>(at);
  }
  return sum;
}

std::vector<std::string> shared_mappings(const std::string& name) {
  std::vector<std::string> lines;
  std::ifstream mappings("/proc/self/maps");
  for (std::string line; std::getline(mappings, line);) {
    const auto has = [&](const std::string& part) { return line.find(part) != std::string::npos; };
    if (has(" rw-s ") && has(name) && (has("/dev/shm/") || !name.empty())) lines.push_back(line);
  }
  return lines;
}

// MPICH may move messages within a node by shared memory of its own, and calls nothing that tells of it. This reads a
// sample of the words at each look, so it sees long messages, and short ones only by chance.
bool has_shared_memory_changed() {
  constexpr int hexadecimal = 16;
  static std::uint64_t latest = 0;
  // The name is MPICH's own business. If no mapping has it, all of /dev/shm are looked at.
  static const std::string name = shared_mappings("/mpich_").empty() ? "" : "/mpich_";
  std::uint64_t sum = 0;
  for (const std::string& line : shared_mappings(name))
    sum += sample_of_used_pages(std::stoull(line, nullptr, hexadecimal),
                                std::stoull(line.substr(line.find('-') + 1), nullptr, hexadecimal));
  return std::exchange(latest, sum) != sum;
}

void on_idle_poll(bool may_miss_messages) {
  ++polls;
  if (is_counting && is_awaiting_driver) return;
  if (yield_if_cheap()) return;
  // The longer nothing moves, the likelier the others are busy.
  const useconds_t nap_us = std::clamp<useconds_t>(idle_us / 3, 20, 600);
  usleep(nap_us * (memcheck != nullptr ? 20 : 1));
  idle_us = std::min(idle_us + nap_us, naps_a_report_us);
  if (!is_counting || (unreported_us += nap_us) < naps_a_report_us) return;
  unreported_us = 0;
  const Tracking off(false);
  if (may_miss_messages && has_shared_memory_changed()) note_progress();
  tell(event::Idle{std::exchange(events_reported, message_events) != message_events,
                   activity.is_starting ? std::optional(stack_of(checked_frames())) : std::nullopt, own_wait()});
}

template <class Function>
Function* next_definition(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

// Open MPI talks to other nodes with these. The kernel would answer an overflow with an error, not with a signal.
ssize_t transfer(long call, int descriptor, const iovec* parts, int count) {
  const ssize_t moved = syscall(call, descriptor, parts, count);
  if (moved > 0) note_progress();
  if (moved >= 0 || errno != EFAULT) return moved;
  for (const iovec& part : std::span(parts, static_cast<std::size_t>(count))) {
    for (volatile char& byte : std::span(static_cast<volatile char*>(part.iov_base), part.iov_len)) {
      if (call == SYS_readv) byte = 0;
      [[maybe_unused]] const char seen = byte;
    }
  }
  return moved;
}

}  // namespace

void start_counting_polls() {
  constexpr unsigned long slack_ns = 10'000;
  prctl(PR_SET_TIMERSLACK, slack_ns);
  is_counting = true;
}

void keep_to_core(std::optional<int> core) {
  static std::optional<int> current;
  static cpu_set_t all;
  if (core == current) return;
  if (!std::exchange(current, core)) sched_getaffinity(0, sizeof all, &all);
  cpu_set_t one{};
  CPU_SET(core.value_or(0), &one);
  sched_setaffinity(0, sizeof one, core ? &one : &all);
}

void note_progress() {
  ++polls;
  ++message_events;
  idle_us = unreported_us = 0;
  own_yields = 0;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved
extern "C" {

// MPICH on UCX.
unsigned ucp_worker_progress(void* worker) {
  static auto* const original = next_definition<unsigned(void*)>("ucp_worker_progress");
  const unsigned moved = original(worker);
  moved == 0 ? on_idle_poll(true) : note_progress();
  return moved;
}

// Open MPI yields if nothing has moved, and so does MPICH's ch3 device.
int sched_yield() noexcept {
  ++yields;
  on_idle_poll(false);
  return 0;
}

void opal_progress() {
  static auto* const original = next_definition<void()>("opal_progress");
  const std::uint64_t before = yields;
  original();
  if (yields == before) note_progress();
}

ssize_t readv(int descriptor, const iovec* parts, int count) { return transfer(SYS_readv, descriptor, parts, count); }
ssize_t writev(int descriptor, const iovec* parts, int count) { return transfer(SYS_writev, descriptor, parts, count); }
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace collcheck::real
