#include "worker/simgrid/memory.hpp"

#include "common/basics/ranges.hpp"
#include "common/protocol/overrun.hpp"
#include "pass_through.hpp"
#include "tracking.hpp"
#include "worker/check/blocks.hpp"
#include "worker/simgrid/callers.hpp"
#include "worker/simgrid/flow_recorder.hpp"
#include "worker/simgrid/speedups.hpp"
#include "worker/simgrid/tool_reports.hpp"
#include "worker/simgrid/transfers.hpp"
#include "worker/watch/allocator_hooks.hpp"
#include "worker/watch/hooks.hpp"

namespace collcheck::sim {
namespace {

using alloc::Source;

bool is_checked_block(const void* pointer) { return memory.heap.owns(pointer) || shared_buffers.owns(pointer); }

class SimulatedMemory final : public CheckedMemory {
 public:
  using CheckedMemory::CheckedMemory;

  alloc::Allocation* allocate(CheckedRank& by, std::size_t size, std::size_t alignment, Source source,
                              const Frames& site, const char* name) override {
    tick_off("an allocation");
    alloc::Allocation* block = CheckedMemory::allocate(by, size, alignment, source, site, name);
    if (block != nullptr && flow::is_on) flow::fills(Move::Type::allocate, block->begin, size, world->c.poison, site);
    return block;
  }

  const alloc::Allocation* release(const CheckedRank* by, const void* pointer, Source source,
                                   const Frames& site) override {
    if (shared_buffers.owns(pointer)) {
      const bool is_growth = world != nullptr && world->is_stock && source == Source::new_object;
      if (world == nullptr || source == Source::tmp_buffer || is_growth) return nullptr;
      const std::string what =
          source == Source::malloc ? "gives a shared tmp buffer to free" : "gives a shared tmp buffer to delete";
      reporter().report(witness_of(running).symptom(Kind::mismatched_free, what, Role::freed, site));
      return nullptr;
    }
    tick_off("a free");
    if (flow::is_on && world != nullptr) flow::settle();
    if (tool != nullptr && !heap.owns(pointer)) alloc::free_for_real(pointer, source);
    const alloc::Allocation* block = CheckedMemory::release(by, pointer, source, site);
    if (block == nullptr || world == nullptr || !world->is_stock || block->generation != generation()) return block;
    const Rank& owner = world->ranks[block->owner];
    if (const Transfer* pending = pending_transfer_in(owner, block->begin, block->end()))
      reporter().report(describe_early_free(owner, *block, site, describe(*pending), pending->site));
    return block;
  }

  [[nodiscard]] bool owns(const void* pointer) const override { return is_checked_block(pointer); }

  // Null if the request is absurd.
  void* shared_buffer(bool is_for_sending, std::size_t size) override {
    using Side = alloc::SharedAllocator::Side;
    void* buffer = shared_buffers.get(is_for_sending ? Side::send : Side::receive, size);
    if (buffer == nullptr && size <= alloc::SharedAllocator::largest_buffer) reporter().stop_without_memory(false, {});
    return buffer;
  }

  void note_fill(const void* to, std::size_t size, int value, const Frames& site) override {
    if (flow::is_on) flow::fills(Move::Type::set, to, size, value, site);
  }
  void note_copy(const void* from, const void* to, std::size_t size, const void* caller) override {
    if (flow::is_on) flow::copies(from, to, size, caller);
  }
  void note_access(const void* address, std::size_t size, bool writes, const void* caller) override {
    if (flow::is_on) flow::accesses(address, size, writes, caller);
  }

 private:
  bool report_what_the_tool_saw() override { return tool != nullptr && report_tool_errors(); }
  void report_forbidden(const void* address, const std::string& what, const Access& access) override {
    report_forbidden_access(address, *access.rank, what, access.writes, access.frames());
  }
};

alloc::Heap& make_heap() {
  if (memory_tool) return *new alloc::PassThroughAllocator(!memory_tool->traits.sees_unset_bytes, scratch_cap());
  return *new alloc::TrackingAllocator(std::nullopt, scratch_cap(), address_share(5));
}

bool is_at_stock_level() {
  return running != nullptr && running->site == nullptr && world->is_stock &&
         (running->phase == Phase::target || (running->phase == Phase::binding && world->has_in_place_call));
}

// Under scratch=shared, stock code runs in SimGrid's replay mode. Its tmp-buffer functions are hidden, but each starts
// by asking whether the rank is replaying.
const void* latest_asker = nullptr;

bool on_replaying(const smpi::ActorExt* self) {
  latest_asker = running != nullptr && running->site == nullptr ? __builtin_return_address(0) : nullptr;
  return self->replaying();
}

// The storage for one of the two replay buffers if `frames` are those of its growth, else null. SimGrid would move the
// buffer and leave earlier pointers dangling, which is no algorithm's fault.
void* replay_buffer_growth(const Frames& frames, std::size_t size) {
  if (latest_asker == nullptr || frames.depth < 2) return nullptr;
  const auto function_of = [](const void* frame) { return _Unwind_FindEnclosingFunction(const_cast<void*>(frame)); };
  const void* getter = function_of(latest_asker);
  if (!contains(std::span(frames.begin(), std::prev(frames.end())), getter, function_of)) return nullptr;
  static const void* const first_getter = getter;
  return memory.shared_buffer(getter == first_getter, size);
}

struct FromSimGrid {
  static std::optional<void*> allocate(std::size_t size, std::size_t alignment, Source source,
                                       const void* return_address) {
    if (!is_at_stock_level()) return std::nullopt;
    const auto [owner, frames] = stock_caller(return_address);
    // What init_smp makes with a plain new are communicators and groups, not tables.
    const bool is_table = owner == Owner::node_tables && source != Source::new_object;
    // Sends and receives never get here, so a request's buffer is one that an algorithm has asked for.
    if (owner != Owner::algorithm && owner != Owner::request_buffers && owner != Owner::binding && !is_table)
      return std::nullopt;
    const bool may_grow = source == Source::new_object && is_scratch_shared();
    if (void* grown = may_grow ? replay_buffer_growth(frames, size) : nullptr) return grown;
    return watch::allocate_for_rank(size, alignment, source, frames, is_table ? node_table.data() : nullptr);
  }

  static bool release(const void* pointer, Source source, const void* return_address) {
    if (is_checked_block(pointer) ||
        (source == Source::new_array && is_at_stock_level() && watch::is_surely_not_heap(pointer))) {
      if (world == nullptr) return watch::release_for_library(pointer, source, return_address);
      memory.release(running, pointer, source, stock_caller(return_address).frames);
      return true;
    }
    if (source == Source::malloc) return return_stack(const_cast<void*>(pointer));
    // The C++ library's operator would only come back to a hook.
    if (!memory_tool) std::free(const_cast<void*>(pointer));
    return !memory_tool;
  }

  static bool check(const void* from, std::size_t size, bool writes, const char* verb, const void* return_address) {
    tick_off("a memcpy");
    if (!is_at_stock_level()) return false;
    if (memory_tool || memory.heap.owns(from))
      memory.check_range(from, size, {writes, verb, running, nullptr, return_address});
    return true;
  }
};

}  // namespace

// Never destroyed, since the hooks use it for as long as the process lives.
CheckedMemory& make_memory() {
  auto& made = *new SimulatedMemory(make_heap(), reporter(), memory_tool.get());
  made.in_place = MPI_IN_PLACE;
  return made;
}

std::byte* allocate_argument(std::size_t size, BufferUse use, const char* name) {
  alloc::Allocation* block = memory.heap.allocate(size, 1, Source::argument, running->process, {});
  if (block == nullptr) reporter().stop_without_memory(false, {});
  block->name = name;  // NOLINT(clang-analyzer-core.NullDereference): that has not returned
  block->tag = static_cast<int>(use);
  return block->begin;
}

void release_argument(std::byte* argument) {
  memory.report_damage(memory.heap.release(argument, Source::argument, {}));
}

void release_kept_arguments() {
  for (std::byte* argument : std::exchange(running->kept_arguments, {})) release_argument(argument);
}

void recycle_memory() {
  memory.report_damage(memory.heap.find_damage());
  memory.heap.recycle();
  for (Rank& rank : world->ranks) rank.writes.clear();
}

void hook_memory_of_simgrid() {
  hook(&smpi::ActorExt::replaying, &on_replaying);
  watch::Allocators<FromSimGrid>::redirect_usual(simgrid_library());
  watch::ByteFunctions<FromSimGrid>::redirect(simgrid_library());
  for (const void* inside : {code_address(&std::terminate), code_address(&std::getenv)}) {
    Module runtime(inside);
    watch::hook_frees(runtime);
  }
}

}  // namespace collcheck::sim
