#include "worker/simgrid/debugger.hpp"

#include <sys/prctl.h>
#include <sys/time.h>

#include <csignal>

#include "worker/simgrid/callers.hpp"

namespace collcheck::sim {
namespace {

using StopPoint = event::Stopped::At;

const pid_t driver_process = getppid();
std::map<int, std::int64_t> passes_by_rank;

// Not every hook records as many callers.
bool is_sought_site(const Stack& site) {
  const Stack& sought = world->options.debugged_site;
  const auto [own, other] = std::mismatch(site.begin(), site.end(), sought.begin(), sought.end());
  return other == sought.end() || (own == site.end() && !site.empty());
}

bool is_under_way(const Symptom& symptom) {
  if (running == nullptr || running->rank != symptom.rank || symptom.places.empty()) return false;
  black_box().record_backtrace();
  return std::ranges::any_of(black_box().backtrace(), [&](const void* address) {
    return to_stack(Frames(address)) == Stack{symptom.places.front().stack.front()};
  });
}

}  // namespace

void count_pass(const Frames& site) {
  if (running == nullptr) return;
  if (wanted_moment && wanted_moment->block >= 0) {
    if (std::ssize(world->trace.blocks) > wanted_moment->block) stop_for_debugger(StopPoint::allocation);
  } else if (is_sought_site(to_stack(site))) {
    const std::int64_t pass = ++passes_by_rank[running->rank];
    if (wanted_moment && wanted_moment->rank == running->rank && wanted_moment->pass == pass)
      stop_for_debugger(StopPoint::last_pass);
  }
}

void stop_if_sought(const Symptom& symptom) {
  const Stack site = symptom.places.empty() ? Stack() : symptom.places.front().stack;
  if (wanted_moment || black_box().stopped_at || symptom.kind != world->options.stop_at ||
      site != world->options.debugged_site)
    return;
  const std::vector<TracedBlock>& blocks = world->trace.blocks;
  const bool is_allocation =
      symptom.block >= 0 && symptom.block < std::ssize(blocks) && blocks[symptom.block].allocated == site;
  const Moment moment{symptom.rank, passes_by_rank[symptom.rank], is_allocation ? symptom.block : -1};
  if (is_under_way(symptom) || (moment.pass == 0 && !is_allocation)) return stop_for_debugger(StopPoint::fault);
  black_box().wanted_moment = moment;
  _exit(EXIT_SUCCESS);
}

void stop_for_debugger(StopPoint at) {
  if (black_box().stopped_at) return;
  black_box().stopped_at = at;
  // The watchdog gets no more ticks.
  const itimerval never{};
  setitimer(ITIMER_PROF, &never, nullptr);
  black_box().record_backtrace();
  // Where only ancestors may attach, this lets the driver's other children do so.
  prctl(PR_SET_PTRACER, driver_process);
  raise(SIGSTOP);
}

void announce_stop(int process) {
  const BlackBox& box = black_box();
  if (!box.stopped_at) return;
  const Frames frames = checked_frames(box.backtrace());
  send_event(event::Stopped{*box.stopped_at, process, reinterpret_cast<std::uintptr_t>(frames.addresses.front())});
}

}  // namespace collcheck::sim
