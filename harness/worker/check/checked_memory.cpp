#include "worker/check/checked_memory.hpp"

#include <fmt/format.h>

#include "common/model/layout.hpp"
#include "common/protocol/overrun.hpp"
#include "worker/check/blocks.hpp"

namespace collcheck {

using alloc::Allocation;
using alloc::Source;
using alloc::Violation;

void CheckedMemory::begin_run(CaseRun& run) {
  run_ = &run;
  ++generation_;
  live_bytes_ = 0;
  heap.set_poison(std::byte{run.c.poison});
  heap.set_sparse_size(sparse_scratch_size(run.c));
  heap.set_prompt_reuse(run.options.only_holdings);
  if (has_library_blocks_) library_blocks_before_ = count_library_blocks(heap, reporter_);
}

// Ranks that all hold as much may well need it.
bool CheckedMemory::allocates_without_end(const CheckedRank& rank) const {
  const std::vector<const Allocation*> blocks = blocks_left()[rank.process];
  std::size_t bytes = 0;
  for (const Allocation* block : blocks) bytes += block->size;
  return 2 * static_cast<std::int64_t>(bytes) > live_bytes_ &&
         is_endless_allocation(blocks.size(), bytes, buffer_bytes(run_->c.call, run_->c.shape()));
}

Allocation* CheckedMemory::allocate(CheckedRank& by, std::size_t size, std::size_t alignment, Source source,
                                    const Frames& site, const char* name) {
  CaseRun& run = *run_;
  // Which blocks a library makes depends on the cases before, so they are neither failed nor traced.
  const bool is_of_library = name == library_block.data();
  has_library_blocks_ |= is_of_library && !run.is_stock;
  if (!is_of_library && run.is_to_fail(by, Injection::Of::allocation)) return nullptr;
  Allocation* block = heap.allocate(size, alignment, source, by.process, site);
  if (block == nullptr) {
    const bool is_own_mistake =
        (run.is_stock && !run.c.call.huge && fails_anywhere(size)) || size >= alloc::Heap::absurd_bytes;
    if (!is_own_mistake) reporter_.stop_without_memory(allocates_without_end(by), site);
    return nullptr;
  }
  if (!run.options.repoisoned_site.empty() && run.options.repoisoned_site == reporter_.stack_of(site))
    std::fill_n(block->begin, size, std::byte{run.options.other_poison});
  block->generation = generation_;
  block->name = name;
  block->tag = -1;
  const auto bytes = static_cast<std::int64_t>(size);
  run.trace.peak_scratch = std::max(run.trace.peak_scratch, live_bytes_ += bytes);
  if (!run.is_stock) by.ledger.holdings.add(Sort::block, site, bytes);
  if (run.traces_blocks && !is_of_library) {
    constexpr std::array allocators = {"tmp", "malloc", "new", "new[]", "MPI_Alloc_mem"};
    block->tag = static_cast<int>(run.trace.blocks.size());
    run.trace.blocks.push_back(
        {by.rank, bytes, allocators.at(static_cast<std::size_t>(source)), reporter_.stack_of(site), {}, ++run.step});
  }
  reporter_.pass_site(site);
  return block;
}

const Allocation* CheckedMemory::release(const CheckedRank* by, const void* pointer, Source source,
                                         const Frames& site) {
  const auto* address = static_cast<const std::byte*>(pointer);
  const bool is_on_heap = heap.owns(pointer);
  const Allocation* block = is_on_heap          ? heap.nearest(address, 0)
                            : is_apart(pointer) ? argument_near(address)
                                                : nullptr;
  const bool was_live = block != nullptr && block->live;
  const std::optional<Violation> violation =
      is_on_heap ? heap.release(pointer, source, site)
                 : Violation{Violation::Type::invalid_free, block, block == nullptr ? 0 : address - block->begin};
  if (violation && violation->type == Violation::Type::overflow) {
    report_damage(violation);
  } else if (violation && !report_what_the_tool_saw()) {
    reporter_.report(describe_bad_free({&reporter_, by == nullptr ? -1 : by->rank}, *violation, source, site));
    // That block was meant, so it is no leak as well.
    if (was_live && block->live && block->source != Source::argument) heap.release(block->begin, block->source, site);
  }
  if (!was_live || block->live) return nullptr;
  if (run_ != nullptr && block->generation == generation_) note_freed(*block, site);
  return block;
}

void CheckedMemory::note_freed(const Allocation& block, const Frames& site) {
  live_bytes_ -= static_cast<std::int64_t>(block.size);
  if (block.tag >= 0) {
    TracedBlock& traced = run_->trace.blocks[block.tag];
    traced.freed = reporter_.stack_of(site);
    traced.freed_step = ++run_->step;
  }
  if (run_->is_stock) return;
  CheckedRank& owner = *run_->processes[block.owner];
  owner.ledger.holdings.add(Sort::block, block.allocated, -static_cast<std::int64_t>(block.size));
  if (const Loan* loan = owner.loans.pending_in(block.begin, block.end()))
    reporter_.report(describe_early_free(owner, block, site, fmt::format("its {}", loan->call), loan->site));
}

void CheckedMemory::report_damage(const std::optional<Violation>& damage) {
  if (!damage || reporter_.has_reported(Kind::overflow) || reporter_.has_reported(Kind::use_after_free)) return;
  const auto owner = static_cast<std::size_t>(damage->block->owner);
  reporter_.report(describe_damage(
      {&reporter_, run_ != nullptr && owner < run_->processes.size() ? run_->processes[owner]->rank : -1}, *damage));
}

std::map<int, std::vector<const Allocation*>> CheckedMemory::blocks_left() const {
  std::map<int, std::vector<const Allocation*>> left;
  for (const Allocation* block : heap.live_blocks()) {
    if (block->generation == generation_ && block->source != Source::argument) left[block->owner].push_back(block);
  }
  return left;
}

LibraryBlocks CheckedMemory::library_growth() const {
  return has_library_blocks_ ? growth_between(library_blocks_before_, count_library_blocks(heap, reporter_))
                             : LibraryBlocks();
}

}  // namespace collcheck
