#include "worker/simgrid/speedups.hpp"

#include <dlfcn.h>
#include <malloc.h>

#include <cstdint>
#include <list>
#include <memory>
#include <unordered_map>
#include <utility>

#include "worker/simgrid/hooks.hpp"
#include "worker/simgrid/state.hpp"
#include "worker/simgrid/transfer.hpp"

namespace collcheck::sim {
namespace {

namespace kernel = simgrid::kernel;

// SimGrid numbers the messages of each source, destination and tag to keep them in order, and prints those three into
// a string for every look-up.
std::unordered_map<MPI_Comm, std::unordered_map<std::uint64_t, MessageCounts>> message_counts;

struct {
  MPI_Comm comm;
  std::uint64_t key;
  MessageCounts* counts;
} latest;

MessageCounts& counts_of(MPI_Comm comm, int source, int destination, int tag) {
  const std::uint64_t key = std::uint64_t{static_cast<std::uint32_t>(tag)} << 32 |
                            std::uint64_t{static_cast<std::uint16_t>(source)} << 16 |
                            static_cast<std::uint16_t>(destination);
  // Each is read, and then counted up.
  if (comm != latest.comm || key != latest.key) latest = {comm, key, &message_counts[comm][key]};
  return *latest.counts;
}

void do_nothing() {}

bool has_rank_returned = false;

// SimGrid throws to clear an actor's stack, even if nothing is left on it.
void on_stop(kernel::context::Context* self) {
  if (!std::exchange(has_rank_returned, false)) return self->stop();
  kernel::actor::ActorImpl::self()->cleanup_from_self();
}

}  // namespace

void speed_up_simgrid() {
  // Otherwise every large case maps its reference and SimGrid's copies afresh, and pays for each page.
  constexpr int kept_bytes = 32 << 20;
  mallopt(M_MMAP_THRESHOLD, kept_bytes);
  mallopt(M_TRIM_THRESHOLD, 4 * kept_bytes);
  using smpi::Comm;
  hook(&Comm::get_sent_messages_count,
       [](Comm* self, int from, int to, int tag) { return counts_of(self, from, to, tag).sent; });
  hook(&Comm::increment_sent_messages_count, [](Comm* self, int from, int to, int tag) {
    MessageCounts& counts = counts_of(self, from, to, tag);
    if (running != nullptr && running->starting != nullptr) running->starting->number = {&counts, counts.sent};
    ++counts.sent;
  });
  hook(&Comm::get_received_messages_count, [](Comm* self, int from, int to, int tag) {
    MessageCounts& counts = counts_of(self, from, to, tag);
    while (counts.cancelled.erase(counts.received) > 0) ++counts.received;
    return counts.received;
  });
  hook(&Comm::increment_received_messages_count,
       [](Comm* self, int from, int to, int tag) { ++counts_of(self, from, to, tag).received; });
  hook_if_called(code_address(&kernel::context::Context::stop), code_address(&on_stop));

  // Two system calls around every MPI call, to time computation that is not simulated here.
  hook_if_called("xbt_os_threadtimer_start", code_address(&do_nothing));
  hook_if_called("xbt_os_threadtimer_stop", code_address(&do_nothing));
}

void note_return_of_rank() { has_rank_returned = true; }

void forget_message_counts(MPI_Comm comm) {
  message_counts.erase(comm);
  latest = {};
}

}  // namespace collcheck::sim
