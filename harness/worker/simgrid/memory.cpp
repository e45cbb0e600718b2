#include "worker/simgrid/memory.hpp"

#include "common/basics/system_limits.hpp"
#include "common/protocol/scratch_limits.hpp"
#include "pass_through.hpp"
#include "tracking.hpp"
#include "worker/check/blocks.hpp"
#include "worker/simgrid/flow_recorder.hpp"
#include "worker/simgrid/hooks.hpp"
#include "worker/simgrid/shared_scratch.hpp"
#include "worker/simgrid/tool_reports.hpp"

namespace collcheck::sim {
namespace {

class SimulatedMemory final : public CheckedMemory {
 public:
  using CheckedMemory::CheckedMemory;

  alloc::Allocation* allocate(CheckedRank& by, std::size_t size, std::size_t alignment, alloc::Source source,
                              const Frames& site, const char* name) override {
    ++fired.allocations;
    alloc::Allocation* block = CheckedMemory::allocate(by, size, alignment, source, site, name);
    if (block != nullptr && flow::is_on) flow::fills(Move::Type::allocate, block->begin, size, world->c.poison, site);
    return block;
  }

  const alloc::Allocation* release(const CheckedRank* by, const void* pointer, alloc::Source source,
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

}  // namespace

// Never destroyed, since the hooks use it for as long as the process lives.
CheckedMemory& make_memory() {
  auto& made = *new SimulatedMemory(make_heap(), reporter(), memory_tool.get());
  made.in_place = MPI_IN_PLACE;
  return made;
}

std::byte* allocate_argument(std::size_t size, BufferUse use, const char* name) {
  alloc::Allocation* block = memory.heap.allocate(size, 1, alloc::Source::argument, running->process, {});
  if (block == nullptr) reporter().stop_without_memory(false, {});
  block->name = name;  // NOLINT(clang-analyzer-core.NullDereference): that has not returned
  block->tag = static_cast<int>(use);
  return block->begin;
}

void release_argument(std::byte* argument) {
  memory.report_damage(memory.heap.release(argument, alloc::Source::argument, {}));
}

void release_kept_arguments() {
  for (std::byte* argument : std::exchange(running->kept_arguments, {})) release_argument(argument);
}

void recycle_memory() {
  memory.report_damage(memory.heap.find_damage());
  memory.heap.recycle();
  for (Rank& rank : world->ranks) rank.writes.clear();
}

}  // namespace collcheck::sim
