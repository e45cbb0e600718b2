#include "worker/simgrid/speedups.hpp"

#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>

#include <simgrid/s4u/Engine.hpp>

#include "arena.hpp"
#include "worker/simgrid/black_box.hpp"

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

// SimGrid throws to clear an actor's stack, even if nothing is left on it.
void on_stop(kernel::context::Context* self) {
  if (!std::exchange(has_rank_returned, false)) return self->stop();
  kernel::actor::ActorImpl::self()->cleanup_from_self();
}

enum class Reply { by_kernel, due, awaited } reply = Reply::by_kernel;

void on_answer(kernel::EngineImpl* self, kernel::actor::ActorImpl* actor) {
  if (reply != Reply::awaited) return self->add_actor_to_run_list_no_check(actor);
  reply = Reply::by_kernel;
}

// SimGrid's default stack and its guard fit in.
constexpr std::size_t slot_bytes = (std::size_t{8} << 20) + (std::size_t{1} << 16);

std::unique_ptr<alloc::Arena> stack_space;
std::vector<void*> idle_stacks;
std::vector<bool> guarded;

// By slot, and last for the process's own stack: where SimGrid keeps the stack pointer while another stack is in use.
std::vector<void**> suspended;

std::size_t slot_of(const void* address) {
  if (!is_on_a_stack(address)) return guarded.size();
  return static_cast<std::size_t>(static_cast<const std::byte*>(address) - stack_space->base()) / slot_bytes;
}

std::span<const std::byte> own_stack() {
  pthread_attr_t attributes;
  void* bottom = nullptr;
  std::size_t size = 0;
  pthread_getattr_np(pthread_self(), &attributes);
  pthread_attr_getstack(&attributes, &bottom, &size);
  pthread_attr_destroy(&attributes);
  return {static_cast<const std::byte*>(bottom), size};
}

std::span<const std::byte> stack_around(const void* address) {
  if (is_on_a_stack(address)) return {stack_space->base() + slot_of(address) * slot_bytes, slot_bytes};
  static const std::span<const std::byte> own = own_stack();
  return own;
}

void switch_stacks(void** saved_pointer, void* next_pointer) {
  suspended[slot_of(__builtin_frame_address(0))] = saved_pointer;
  suspended[slot_of(next_pointer)] = nullptr;
  memory_tool->switch_to_stack(stack_around(next_pointer));
  raw_swapcontext(saved_pointer, next_pointer);
}

int take_stack(void** result, std::size_t alignment, std::size_t size) {
  if (size > slot_bytes / 2 && size <= slot_bytes) {
    if (idle_stacks.empty()) idle_stacks.push_back(stack_space->take(slot_bytes, alignment));
    *result = idle_stacks.back();
    idle_stacks.pop_back();
    if (*result != nullptr && memory_tool) memory_tool->open_stack(*result, slot_bytes);
    if (*result != nullptr) return 0;
  }
  return posix_memalign(result, alignment, size);
}

// A guard page, once set, stays.
int protect_once(void* address, std::size_t size, int protection) {
  if (is_on_a_stack(address)) {
    const std::size_t slot = slot_of(address);
    if (guarded[slot]) return 0;
    guarded[slot] = true;
  }
  return mprotect(address, size, protection);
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

  hook(&kernel::EngineImpl::add_actor_to_run_list_no_check, &on_answer);

  // Two system calls around every MPI call, to time computation that is not simulated here.
  for (const char* name : {"xbt_os_threadtimer_start", "xbt_os_threadtimer_stop"})
    hook_if_called(name, code_address(+[] {}));
}

int wait_for(MPI_Request* request, MPI_Status* status) {
  const Transfer* transfer = is_world_large() ? transfer_of(*request) : nullptr;
  if (transfer == nullptr || transfer->arrives_at > simgrid::s4u::Engine::get_clock())
    return smpi::Request::wait(request, status);
  const Scoped due(reply, Reply::due);
  return smpi::Request::wait(request, status);
}

bool answer_at_once(kernel::actor::ActorImpl* actor) {
  if (reply != Reply::due) return false;
  reply = Reply::awaited;
  actor->simcall_handle(0);
  if (reply == Reply::awaited) fail_harness("SimGrid keeps a rank waiting for a message that has arrived");
  return true;
}

void forget_message_counts(MPI_Comm comm) {
  message_counts.erase(comm);
  latest = {};
}

void pool_stacks(int most_ranks) {
  guarded.resize(most_ranks);
  stack_space = std::make_unique<alloc::Arena>(guarded.size() * slot_bytes);
  // A huge page for the top of each stack would cost 2 MiB a rank.
  madvise(stack_space->base(), guarded.size() * slot_bytes, MADV_NOHUGEPAGE);
  if (memory_tool) memory_tool->close_stack(stack_space->base(), guarded.size() * slot_bytes);
  simgrid_library().redirect("posix_memalign", code_address(&take_stack));
  simgrid_library().redirect("mprotect", code_address(&protect_once));
  suspended.resize(guarded.size() + 1);
  if (memory_tool && memory_tool->traits.needs_switches) hook(&raw_swapcontext, &switch_stacks);
}

std::vector<std::uintptr_t> copy_suspended_stacks() {
  std::vector<std::uintptr_t> words;
  for (void* const* saved_pointer : suspended) {
    if (saved_pointer == nullptr) continue;
    const std::span<const std::byte> stack = stack_around(*saved_pointer);
    const auto* end = reinterpret_cast<const std::uintptr_t*>(stack.data() + stack.size());
    // Not by memcpy, in which the tool would object to the gaps between variables.
    for (const volatile auto* word = static_cast<const std::uintptr_t*>(*saved_pointer); word < end; ++word)
      words.push_back(std::uintptr_t{*word});
  }
  return words;
}

bool is_on_a_stack(const void* address) { return stack_space && stack_space->contains(address); }

const void* base_of_current_stack() { return stack_around(__builtin_frame_address(0)).data(); }

bool return_stack(void* stack) {
  if (!is_on_a_stack(stack)) return false;
  if (memory_tool) memory_tool->close_stack(stack, slot_bytes);
  suspended[slot_of(stack)] = nullptr;
  idle_stacks.push_back(stack);
  return true;
}

}  // namespace collcheck::sim
