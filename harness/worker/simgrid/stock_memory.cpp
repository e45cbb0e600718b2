#include "worker/simgrid/stock_memory.hpp"

#include "worker/simgrid/callers.hpp"
#include "worker/simgrid/hooks.hpp"
#include "worker/simgrid/memory.hpp"
#include "worker/simgrid/shared_scratch.hpp"
#include "worker/simgrid/stacks.hpp"
#include "worker/watch/allocator_hooks.hpp"
#include "worker/watch/memory_hooks.hpp"

namespace collcheck::sim {
namespace {

using alloc::Source;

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

void hook_memory_of_simgrid() {
  watch::Allocators<FromSimGrid>::redirect_usual(simgrid_library());
  watch::ByteFunctions<FromSimGrid>::redirect(simgrid_library());
  for (const void* inside : {code_address(&std::terminate), code_address(&std::getenv)}) {
    Module runtime(inside);
    watch::hook_frees(runtime);
  }
}

}  // namespace collcheck::sim
