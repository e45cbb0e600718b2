#include "worker/simgrid/memory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "common/basics/system_limits.hpp"
#include "common/basics/text.hpp"
#include "common/model/layout.hpp"
#include "common/protocol/overrun.hpp"
#include "common/protocol/scratch_limits.hpp"
#include "common/protocol/tool_channel.hpp"
#include "pass_through.hpp"
#include "tracking.hpp"
#include "worker/simgrid/block_symptoms.hpp"
#include "worker/simgrid/callers.hpp"
#include "worker/simgrid/debugger.hpp"
#include "worker/simgrid/failures.hpp"
#include "worker/simgrid/flow_recorder.hpp"
#include "worker/simgrid/hooks.hpp"
#include "worker/simgrid/reporter.hpp"
#include "worker/simgrid/transfers.hpp"

namespace collcheck::sim {
namespace {

using alloc::Allocation;
using alloc::Violation;

// Blocks that an earlier world left are never freed, since a static of the library may still point to them.
int generation = 0;
std::int64_t live_scratch = 0;

bool has_library_blocks = false;
LibraryBlocks library_blocks_before;

constexpr const char* node_table_name = "table of the communicator's nodes";

const char* name_of(Source source) {
  constexpr std::array names = {"the tmp-buffer API", "malloc", "new", "new[]", "the caller"};
  return names.at(static_cast<std::size_t>(source));
}

bool has_seen_a_wild_write() { return has_reported(Kind::overflow) || has_reported(Kind::use_after_free); }

void report_damage(const Violation& damage) {
  if (has_seen_a_wild_write()) return;
  const Allocation& block = *damage.block;
  const bool overflows = damage.type == Violation::Type::overflow;
  Symptom symptom = symptom_about(
      overflows ? Kind::overflow : Kind::use_after_free, rank_of_actor(block.owner + 1),
      fmt::format("has written {}{}", position_in(block, damage.offset), overflows ? "" : " after freeing it"), &block,
      "", {});
  std::reverse(symptom.places.begin(), symptom.places.end());
  symptom.details.emplace_back(
      "the write was in code that is not instrumented, so its place is unknown; --tool valgrind shows it");
  report(symptom);
}

void report_bad_free(const Violation& violation, Source source, const Frames& site) {
  if (memory_tool && report_tool_errors()) return;
  const Allocation* block = violation.block;
  const auto say = [&](Kind kind, std::string what) {
    report(symptom_about(kind, running, std::move(what), block, "freed", site));
  };
  if (violation.type == Violation::Type::overflow) {
    report_damage(violation);
  } else if (violation.type == Violation::Type::double_free) {
    say(Kind::double_free, fmt::format("frees {} a second time", describe(*block)));
  } else if (violation.type == Violation::Type::mismatched_free) {
    constexpr std::array frees = {"smpi_free_tmp_buffer", "free", "delete", "delete[]"};
    say(Kind::mismatched_free, fmt::format("gives {} from {} to {}", describe(*block), name_of(block->source),
                                           frees.at(static_cast<std::size_t>(source))));
  } else if (block == nullptr) {
    say(Kind::invalid_free, "frees a pointer that no allocation returned");
  } else {
    say(Kind::invalid_free, violation.offset == 0 ? "frees " + describe(*block)
                                                  : "frees a pointer " + position_in(*block, violation.offset));
    // That block was meant, so it is no leak as well.
    if (block->live && block->source != Source::argument) heap.release(block->begin, block->source, site);
  }
}

// Ranks that all hold as much may well need it.
bool allocates_without_end(const Rank& rank) {
  std::size_t blocks = 0;
  std::size_t bytes = 0;
  for (const Allocation* block : heap.live_blocks()) {
    if (block->owner != rank.world_rank || block->generation != generation) continue;
    ++blocks;
    bytes += block->size;
  }
  return 2 * static_cast<std::int64_t>(bytes) > live_scratch &&
         is_endless_allocation(blocks, bytes, buffer_bytes(world->c.call, world->c.shape()));
}

LibraryBlocks live_library_blocks() {
  LibraryBlocks blocks;
  if (!has_library_blocks) return blocks;
  for (const Allocation* block : heap.live_blocks()) {
    // A pointer would hide the block from a tool's leak check.
    if (block->name == library_block_name) blocks[to_stack(block->allocated)].emplace_back(*block).begin = nullptr;
  }
  return blocks;
}

Symptom leak_of(const Allocation& block) {
  return symptom_about(Kind::leak, rank_of_actor(block.owner + 1),
                       "never frees " + plural(static_cast<std::int64_t>(block.size), "byte"), &block, "allocated", {});
}

void confirm_and_report(std::vector<Symptom> leaks) {
  // A tool does not free the block that a shifted pointer meant, which is no leak as well.
  if (leaks.empty() || (memory_tool && has_reported(Kind::invalid_free))) return;
  if (memory_tool && !black_box().muted) confirm_leaks(leaks);
  for (Symptom& leak : leaks) report(std::move(leak));
}

}  // namespace

alloc::Heap& choose_heap() {
  // Never destroyed, since the hooks use it for as long as the process lives.
  if (memory_tool) return *new alloc::PassThroughAllocator(!memory_tool->traits.sees_unset_bytes, scratch_cap());
  return *new alloc::TrackingAllocator(std::nullopt, scratch_cap(), address_share(5));
}

void begin_memory() {
  ++generation;
  flow::begin();
  live_scratch = 0;
  heap.set_poison(std::byte{world->c.poison});
  heap.set_sparse_size(sparse_scratch_size(world->c));
  library_blocks_before = live_library_blocks();
}

void* allocate_scratch(std::size_t size, std::size_t alignment, Source source, const Frames& site, Maker maker) {
  ++fired.allocations;
  Rank& rank = *running;
  // Which blocks a library makes depends on the cases before, so they are neither failed nor traced.
  const bool is_of_library = maker == Maker::linked_library;
  has_library_blocks |= is_of_library;
  if (!is_of_library && is_to_fail(Injection::Of::allocation)) return nullptr;
  Allocation* block = heap.allocate(size, alignment, source, rank.world_rank, site);
  if (block == nullptr && ((world->is_stock && fails_anywhere(size)) || size >= alloc::Heap::absurd_bytes))
    return nullptr;
  if (block == nullptr) end_without_memory(allocates_without_end(rank), site);
  if (const RunOptions& options = world->options;
      !options.repoisoned_site.empty() && options.repoisoned_site == to_stack(site)) {
    std::fill_n(block->begin, size, std::byte{options.other_poison});
  }
  if (flow::is_on) flow::fills(Move::Type::allocate, block->begin, size, world->c.poison, site);
  block->generation = generation;
  block->name = is_of_library ? library_block_name : maker == Maker::node_tables ? node_table_name : nullptr;
  block->tag = -1;
  live_scratch += static_cast<std::int64_t>(size);
  world->trace.peak_scratch = std::max(world->trace.peak_scratch, live_scratch);
  if (world->options.trace && !is_of_library) {
    constexpr std::array allocators = {"tmp", "malloc", "new", "new[]"};
    block->tag = static_cast<int>(world->trace.blocks.size());
    world->trace.blocks.push_back({rank.rank,
                                   static_cast<std::int64_t>(size),
                                   allocators.at(static_cast<std::size_t>(source)),
                                   to_stack(site),
                                   {},
                                   ++world->step});
  }
  pass_site(site);
  return block->begin;
}

void free_scratch(const void* pointer, Source source, const Frames& site) {
  ++fired.frees;
  if (flow::is_on) flow::settle();
  if (!heap.owns(pointer)) {
    if (memory_tool) alloc::free_for_real(pointer, source);
    return report_bad_free({Violation::Type::invalid_free, nullptr, 0}, source, site);
  }
  const Allocation* block = heap.nearest(static_cast<const std::byte*>(pointer), 0);
  const bool was_live = block != nullptr && block->live;
  if (const auto violation = heap.release(pointer, source, site)) report_bad_free(*violation, source, site);
  if (!was_live || block->live || block->generation != generation) return;

  live_scratch -= static_cast<std::int64_t>(block->size);
  if (block->tag >= 0) {
    TracedBlock& traced = world->trace.blocks[static_cast<std::size_t>(block->tag)];
    traced.freed = to_stack(site);
    traced.freed_step = ++world->step;
  }
  Rank& owner = *rank_of_actor(block->owner + 1);
  if (const Transfer* pending = pending_transfer_in(owner, block->begin, block->end())) {
    Symptom symptom = make_symptom(Kind::use_after_free, &owner,
                                   fmt::format("frees {} while {} is pending", describe(*block), describe(*pending)));
    add_place(symptom, "freed", site);
    add_place(symptom, "posted", pending->site);
    add_place(symptom, "allocated", block->allocated);
    symptom.block = block->tag;
    report(symptom);
  }
}

std::byte* allocate_argument(std::size_t size, BufferUse use, const char* name) {
  Allocation* block = heap.allocate(size, 1, Source::argument, running->world_rank, {});
  if (block == nullptr) end_without_memory(false);
  block->name = name;
  block->tag = static_cast<int>(use);
  return block->begin;
}

void release_argument(std::byte* memory) {
  if (const auto violation = heap.release(memory, Source::argument, {})) report_damage(*violation);
}

void release_kept_arguments() {
  for (std::byte* memory : std::exchange(running->kept_arguments, {})) release_argument(memory);
}

void recycle_memory() {
  if (const auto damage = heap.find_damage()) report_damage(*damage);
  heap.recycle();
  for (Rank& rank : world->ranks) rank.writes.clear();
}

void report_leaks(bool communicators_are_gone) {
  std::map<Stack, Symptom> by_site;
  for (const Allocation* live : heap.live_blocks()) {
    const Allocation& block = *live;
    if (block.generation != generation || block.source == Source::argument || block.name == library_block_name)
      continue;
    Rank& owner = *rank_of_actor(block.owner + 1);
    if (block.name == node_table_name && !communicators_are_gone) continue;
    if (!is_judged(owner) || (world->gave_up && pending_transfer_in(owner, block.begin, block.end()) != nullptr))
      continue;
    Symptom& symptom = by_site[to_stack(block.allocated)];
    if (symptom.leaked == 0) symptom = leak_of(block);
    ++symptom.leaked;
    symptom.leaked_bytes += static_cast<std::int64_t>(block.size);
  }
  std::vector<Symptom> leaks;
  leaks.reserve(by_site.size());
  for (auto& [site, symptom] : by_site) leaks.push_back(std::move(symptom));
  confirm_and_report(std::move(leaks));
}

LibraryBlocks library_growth() {
  LibraryBlocks blocks = live_library_blocks();
  std::erase_if(blocks,
                [](const auto& site) { return site.second.size() <= library_blocks_before[site.first].size(); });
  for (auto& [site, left] : blocks)
    std::erase_if(left, [](const Allocation& block) { return block.generation != generation; });
  return blocks;
}

void report_library_leaks(const LibraryBlocks& earlier_growth) {
  std::vector<Symptom> leaks;
  for (const auto& [site, left] : library_growth()) {
    if (earlier_growth.contains(site)) leaks.emplace_back(leak_of(left.front())).leaked = std::ssize(left);
  }
  confirm_and_report(std::move(leaks));
}

void hide_scratch_during(bool of_this_case, const std::function<void()>& check) {
  dynamic_cast<alloc::PassThroughAllocator&>(heap).while_hiding(of_this_case ? generation : -1, check);
}

}  // namespace collcheck::sim
