// The checked code's memory: who allocates and frees what, and what to say when that is wrong.
#pragma once

#include <cstddef>
#include <functional>
#include <map>

#include "common/reference/rank_buffers.hpp"
#include "heap.hpp"
#include "worker/simgrid/state.hpp"
#include "worker/simgrid/tool_reports.hpp"

namespace collcheck::sim {

using alloc::Source;

// The tracking allocator or, under a tool, the real one with records.
alloc::Heap& choose_heap();
inline alloc::Heap& heap = choose_heap();

inline constexpr const char* library_block_name = "block of a linked library";

void begin_memory();

enum class Maker {
  checked_code,
  node_tables,     // SimGrid, for its algorithms
  linked_library,  // for loaded code, or for a cache of its own that all ranks share
};

// Null where a real allocator would fail, or where the case says so.
void* allocate_scratch(std::size_t size, std::size_t alignment, Source source, const Frames& site, Maker maker);
void free_scratch(const void* pointer, Source source, const Frames& site);

std::byte* allocate_argument(std::size_t size, BufferUse use, const char* name);
void release_argument(std::byte* memory);
void release_kept_arguments();

// Reports writes that no check saw, and forgets the freed blocks. No rank may be inside a call.
void recycle_memory();

// A communicator that a leaked request keeps alive keeps its tables.
void report_leaks(bool communicators_are_gone);

// A linked library may keep what it allocates, as the C library keeps its buffers and time zones. But it outlives the
// world, so such a cache does not grow when the case is run again, and a leak does.
using LibraryBlocks = std::map<Stack, std::vector<alloc::Allocation>>;  // by site; without their addresses

// The blocks that the latest world has left, at the sites where there are more than before it.
LibraryBlocks library_growth();
void report_library_leaks(const LibraryBlocks& earlier_growth);

// For a tool's leak check. The records keep all blocks reachable but, if `of_this_case`, the running case's scratch.
void hide_scratch_during(bool of_this_case, const std::function<void()>& check);

}  // namespace collcheck::sim
