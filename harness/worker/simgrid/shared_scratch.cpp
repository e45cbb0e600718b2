#include "worker/simgrid/shared_scratch.hpp"

#include <unwind.h>

#include <algorithm>
#include <simgrid/s4u/Actor.hpp>
#include <simgrid/s4u/Barrier.hpp>

#include "worker/simgrid/hooks.hpp"

namespace collcheck::sim {
namespace {

// The tmp-buffer functions are hidden, but each starts by asking whether the rank is replaying.
const void* latest_asker = nullptr;
const void* first_getter = nullptr;

const void* function_of(const void* return_address) {
  return _Unwind_FindEnclosingFunction(const_cast<void*>(return_address));
}

bool on_replaying(const smpi::ActorExt* self) {
  latest_asker = running != nullptr && running->site == nullptr ? __builtin_return_address(0) : nullptr;
  return self->replaying();
}

}  // namespace

void* shared_buffer(alloc::SharedAllocator::Side side, std::size_t size) {
  void* buffer = shared_buffers.get(side, size);
  if (buffer == nullptr && size <= alloc::SharedAllocator::largest_buffer) reporter().stop_without_memory(false, {});
  return buffer;
}

void hook_replay_mode() { hook(&smpi::ActorExt::replaying, &on_replaying); }

// In this order. Otherwise the node tables are built from messages that carry no data, and copies of sends leak.
void enter_replay_mode(MPI_Comm comm, simgrid::s4u::Barrier& barrier) {
  smpi::ActorExt& process = *simgrid::s4u::Actor::self()->extension<smpi::ActorExt>();
  if (process.replaying()) return;
  comm->init_smp();
  barrier.wait();
  process.set_replaying(true);
  barrier.wait();
}

// SimGrid would move the buffer and leave earlier pointers dangling, which is no algorithm's fault.
void* replay_buffer_growth(const Frames& frames, std::size_t size) {
  if (latest_asker == nullptr || frames.depth < 2) return nullptr;
  const void* getter = function_of(latest_asker);
  if (std::none_of(frames.begin(), std::prev(frames.end()),
                   [&](const void* frame) { return function_of(frame) == getter; }))
    return nullptr;
  if (first_getter == nullptr) first_getter = getter;
  using Side = alloc::SharedAllocator::Side;
  return shared_buffer(getter == first_getter ? Side::send : Side::receive, size);
}

void free_shared(alloc::Source source, const Frames& site) {
  const bool is_growth = world->is_stock && source == alloc::Source::new_object;
  if (source == alloc::Source::tmp_buffer || is_growth) return;
  reporter().report(witness_of(running).symptom(
      Kind::mismatched_free,
      source == alloc::Source::malloc ? "gives a shared tmp buffer to free" : "gives a shared tmp buffer to delete",
      Role::freed, site));
}

}  // namespace collcheck::sim
