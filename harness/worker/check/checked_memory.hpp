// The checked code's blocks in one process: who allocates, frees and touches what, and what to say when that is wrong.
#pragma once

#include "worker/check/checked_rank.hpp"
#include "worker/check/leaks.hpp"
#include "worker/tools/memory_tool.hpp"

namespace collcheck {

struct Access {
  bool writes;
  const char* verb;  // "sends", "copies in", ...
  CheckedRank* rank;
  const Frames* site;                           // or, to spare an unwinding until it is needed,
  const void* caller = nullptr;                 // a return address on the current stack
  bool may_be_remote = false;                   // one-sided communication touches other ranks' memory
  const alloc::Allocation* aimed_at = nullptr;  // the block that the call's buffer argument points into

  [[nodiscard]] Frames frames() const {
    return site != nullptr ? *site : caller != nullptr ? rank->reporter->frames_from(caller) : Frames();
  }
};

class CheckedMemory {
 public:
  // With a tool, the heap's blocks are the tool's own.
  CheckedMemory(alloc::Heap& its_heap, Reporter& reporter, MemoryTool* its_tool = nullptr)
      : heap(its_heap), tool(its_tool), reporter_(reporter) {}
  virtual ~CheckedMemory() = default;

  // Blocks that an earlier run has left are never freed, since a static of a library may still point to them.
  void begin_run(CaseRun& run);
  void end_run() { run_ = nullptr; }
  [[nodiscard]] int generation() const { return generation_; }

  // Null where a real allocator would fail, or where the case says so.
  virtual alloc::Allocation* allocate(CheckedRank& by, std::size_t size, std::size_t alignment, alloc::Source source,
                                      const Frames& site, const char* name);
  // `by` is null if no rank is running. Returns the block if it was live, and is so no more.
  virtual const alloc::Allocation* release(const CheckedRank* by, const void* pointer, alloc::Source source,
                                           const Frames& site);
  // Whether freeing the pointer is no business of the real allocator.
  [[nodiscard]] virtual bool owns(const void* pointer) const { return has_record_of(pointer); }

  // Of writes that no check saw.
  void report_damage(const std::optional<alloc::Violation>& damage);
  // The live scratch of this run, by process.
  [[nodiscard]] std::map<int, std::vector<const alloc::Allocation*>> blocks_left() const;
  // The sites at which linked libraries hold more than before this run.
  [[nodiscard]] LibraryBlocks library_growth() const;

  // These report what is wrong, and end the case unless the access can do no further harm.
  void check_range(const void* from, std::size_t size, const Access& access) {
    check_span(static_cast<const std::byte*>(from), size, false, access);
  }
  void check_elements(const void* origin, const TypeMap& map, std::int64_t bytes, Access access);
  [[nodiscard]] bool has_record_of(const void* address) const { return heap.owns(address) || is_apart(address); }

  // The buffer that the tmp-buffer API hands to all ranks, under scratch=shared.
  virtual void* shared_buffer(bool /*is_for_sending*/, std::size_t /*size*/) { return nullptr; }
  // For an engine that records the flow of data. Each comes just before the running rank does it.
  virtual void note_fill(const void* /*to*/, std::size_t /*size*/, int /*value*/, const Frames& /*site*/) {}
  virtual void note_copy(const void* /*from*/, const void* /*to*/, std::size_t /*size*/, const void* /*caller*/) {}
  virtual void note_access(const void* /*address*/, std::size_t /*size*/, bool /*writes*/, const void* /*caller*/) {}

  alloc::Heap& heap;
  MemoryTool* const tool;
  const std::int8_t* shadow = nullptr;         // of the red zones, unless a tool looks at those
  const void* in_place = nullptr;              // the library's MPI_IN_PLACE
  std::span<const std::byte> arguments_apart;  // the addresses of the caller's buffers, if those are not on the heap

 protected:
  [[nodiscard]] bool is_apart(const void* address) const {
    return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(arguments_apart.data()) <
           arguments_apart.size();
  }
  [[nodiscard]] virtual const alloc::Allocation* argument_near(const std::byte* /*address*/) const { return nullptr; }
  // Whether the tool has had something to say first.
  virtual bool report_what_the_tool_saw() { return false; }
  // It ends the case. `what` is "sends 8 bytes".
  virtual void report_forbidden(const void* /*address*/, const std::string& /*what*/, const Access& /*access*/) {}

 private:
  [[nodiscard]] bool allocates_without_end(const CheckedRank& rank) const;
  void note_freed(const alloc::Allocation& block, const Frames& site);
  bool check_span(const std::byte* from, std::size_t size, bool has_gaps, const Access& access);
  void report_bad_access(const alloc::Violation& violation, const std::byte* from, std::size_t size,
                         const Access& access);
  void report_if_far_miss(const std::byte* from, std::size_t size, const Access& access);
  void note_write(const alloc::Allocation& block, const std::byte* from, std::size_t size, bool has_gaps,
                  const Access& access);

  Reporter& reporter_;
  CaseRun* run_ = nullptr;
  int generation_ = 0;
  std::int64_t live_bytes_ = 0;
  bool has_library_blocks_ = false;
  LibraryBlocks library_blocks_before_;
};

}  // namespace collcheck
