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
#include "worker/simgrid/transfers.hpp"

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

// SimGrid 3.32 lists the eager messages under way, and reads the whole list as each arrives. The list only keeps them
// alive, as their mailbox and then their receiver do too. So its entry is taken away before it is linked in.
using ListLink = std::__detail::_List_node_base;
using ListedMessage = std::_List_node<kernel::activity::ActivityImplPtr>;
bool is_detaching = false;

constexpr const char* detach_symbol = "_ZN7simgrid6kernel8activity8CommImpl6detachEv";  // SimGrid 4 has none

void* on_detach(void* message) {
  static auto* const detach = reinterpret_cast<void* (*)(void*)>(dlsym(RTLD_DEFAULT, detach_symbol));
  const Scoped detaching(is_detaching, true);
  return detach(message);
}

void on_link(ListLink* self, ListLink* position) {
  if (!is_detaching) return self->_M_hook(position);
  auto* entry = static_cast<ListedMessage*>(self);
  std::destroy_at(entry->_M_valptr());
  ::operator delete(entry);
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
  hook_if_called(detach_symbol, code_address(&on_detach));
  simgrid_library().redirect("_ZNSt8__detail15_List_node_base7_M_hookEPS0_", code_address(&on_link));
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
