#include "pass_through.hpp"

#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>

namespace collcheck::alloc {
namespace {

std::uintptr_t masked(const void* pointer) { return ~reinterpret_cast<std::uintptr_t>(pointer); }

void* allocate_for_real(std::size_t size, std::size_t alignment, Source source) {
  const bool is_plain = alignment <= alignof(std::max_align_t);
  const auto aligned = static_cast<std::align_val_t>(alignment);
  if (source == Source::new_object)
    return is_plain ? ::operator new(size, std::nothrow) : ::operator new(size, aligned, std::nothrow);
  if (source == Source::new_array)
    return is_plain ? ::operator new[](size, std::nothrow) : ::operator new[](size, aligned, std::nothrow);
  return is_plain ? std::malloc(size) : memalign(alignment, size);
}

}  // namespace

void free_for_real(const void* pointer, Source source) {
  void* memory = const_cast<void*>(pointer);
  if (source == Source::new_object) {
    ::operator delete(memory);
  } else if (source == Source::new_array) {
    ::operator delete[](memory);
  } else {
    std::free(memory);
  }
}

void PassThroughAllocator::clear(const Allocation& block) { std::memset(block.begin, 0, block.size); }

Allocation* PassThroughAllocator::allocate(std::size_t size, std::size_t alignment, Source source, int owner,
                                           const Frames& site) {
  if (size > cap() - live_bytes_) return nullptr;
  auto* begin = static_cast<std::byte*>(allocate_for_real(size, alignment, source));
  if (begin == nullptr) return nullptr;
  if (poisons_ && source != Source::argument)
    std::memset(begin, static_cast<int>(poison_), std::min({size, most_poisoned_bytes, sparse_size()}));
  live_bytes_ += size;
  return &(blocks_[masked(begin)] = {begin, size, source, owner, true, site, {}});
}

std::optional<Violation> PassThroughAllocator::release(const void* pointer, Source source, const Frames& site) {
  const auto* address = static_cast<const std::byte*>(pointer);
  Allocation* block = nearest(address, 0);
  if (block == nullptr || address != block->begin) {
    free_for_real(pointer, source);
    return Violation{Violation::Type::invalid_free, block, block == nullptr ? 0 : address - block->begin};
  }
  // To a tool, the caller's buffers, the tmp-buffer API's and MPI's are blocks from malloc like any other.
  if ((block->source == Source::argument) != (source == Source::argument))
    return Violation{Violation::Type::invalid_free, block, 0};
  const auto is_like_malloc = [](Source api) { return api == Source::tmp_buffer || api == Source::alloc_mem; };
  const bool mixes_api = is_like_malloc(block->source) || is_like_malloc(source);
  block->live = false;
  block->freed = site;
  live_bytes_ -= block->size;
  latest_freed_ = blocks_.extract(masked(pointer));
  free_for_real(pointer, mixes_api ? block->source : source);
  if (block->source != source) return Violation{Violation::Type::mismatched_free, block, 0};
  return std::nullopt;
}

PassThroughAllocator::Blocks::const_iterator PassThroughAllocator::find(const void* pointer) const {
  const auto below = blocks_.lower_bound(masked(pointer));
  // The end counts, so that an empty block is found.
  return below != blocks_.end() && below->first - masked(pointer) <= below->second.size ? below : blocks_.end();
}

Allocation* PassThroughAllocator::nearest(const std::byte* from, std::size_t /*size*/) {
  const auto found = find(from);
  return found == blocks_.end() ? nullptr : const_cast<Allocation*>(&found->second);
}

std::vector<const Allocation*> PassThroughAllocator::live_blocks() const {
  std::vector<const Allocation*> live;
  live.reserve(blocks_.size());
  for (const auto& [key, block] : blocks_) live.push_back(&block);
  // Addresses are the tool's choice, and must not decide which rank a report names.
  std::stable_sort(live.begin(), live.end(), [](const auto* a, const auto* b) { return a->owner < b->owner; });
  return live;
}

void PassThroughAllocator::while_hiding(int generation, const std::function<void()>& check) {
  recycle();
  for (auto& [key, block] : blocks_) {
    if (block.generation == generation && block.source != Source::argument) block.begin = nullptr;
  }
  check();
  for (auto& [key, block] : blocks_) block.begin = reinterpret_cast<std::byte*>(~key);
}

}  // namespace collcheck::alloc
