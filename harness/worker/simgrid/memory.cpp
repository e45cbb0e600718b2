#include "worker/simgrid/memory.hpp"

#include "common/basics/system_limits.hpp"
#include "common/protocol/overrun.hpp"
#include "pass_through.hpp"
#include "tracking.hpp"
#include "worker/check/blocks.hpp"
#include "worker/simgrid/callers.hpp"
#include "worker/simgrid/flow_recorder.hpp"
#include "worker/simgrid/hooks.hpp"
#include "worker/simgrid/shared_scratch.hpp"
#include "worker/simgrid/speedups.hpp"
#include "worker/simgrid/tool_reports.hpp"
#include "worker/watch/allocator_hooks.hpp"
#include "worker/watch/memory_hooks.hpp"

namespace collcheck::sim {
namespace {

using alloc::Source;

class SimulatedMemory final : public CheckedMemory {
 public:
  using CheckedMemory::CheckedMemory;

  alloc::Allocation* allocate(CheckedRank& by, std::size_t size, std::size_t alignment, Source source,
                              const Frames& site, const char* name) override {
    ++fired.allocations;
    alloc::Allocation* block = CheckedMemory::allocate(by, size, alignment, source, site, name);
    if (block != nullptr && flow::is_on) flow::fills(Move::Type::allocate, block->begin, size, world->c.poison, site);
    return block;
  }

  const alloc::Allocation* release(const CheckedRank* by, const void* pointer, Source source,
                                   const Frames& site) override {
    if (shared_buffers.owns(pointer)) {
      if (world != nullptr) free_shared(source, site);
      return nullptr;
    }
    ++fired.frees;
    if (flow::is_on && world != nullptr) flow::settle();
    if (tool != nullptr && !heap.owns(pointer)) alloc::free_for_real(pointer, source);
    const alloc::Allocation* block = CheckedMemory::release(by, pointer, source, site);
    if (block == nullptr || world == nullptr || !world->is_stock || block->generation != generation()) return block;
    const Rank& owner = world->ranks[static_cast<std::size_t>(block->owner)];
    if (const Transfer* pending = pending_transfer_in(owner, block->begin, block->end()))
      reporter().report(describe_early_free(owner, *block, site, describe(*pending), pending->site));
    return block;
  }

  [[nodiscard]] bool owns(const void* pointer) const override {
    return heap.owns(pointer) || shared_buffers.owns(pointer);
  }

  void* shared_buffer(bool is_for_sending, std::size_t size) override {
    using Side = alloc::SharedAllocator::Side;
    return sim::shared_buffer(is_for_sending ? Side::send : Side::receive, size);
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
    if (void* grown =
            source == Source::new_object && is_scratch_shared() ? replay_buffer_growth(frames, size) : nullptr)
      return grown;
    return watch::allocate_for_rank(size, alignment, source, frames, is_table ? node_table.data() : nullptr);
  }

  static bool release(const void* pointer, Source source, const void* return_address) {
    if (memory.owns(pointer) ||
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
    ++fired.byte_copies;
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
  watch::Allocators<FromSimGrid>::redirect_usual(simgrid_library());
  watch::ByteFunctions<FromSimGrid>::redirect(simgrid_library());
  for (const void* inside : {code_address(&std::terminate), code_address(&std::getenv)}) {
    Module runtime(inside);
    watch::hook_frees(runtime);
  }
}

}  // namespace collcheck::sim
