#include "tracking.hpp"

#include <algorithm>
#include <cstring>

#include "lazy_pages.hpp"

namespace collcheck::alloc {
namespace {

// Addresses for each byte of the cap.
constexpr std::size_t sparse_factor = 8;

// Linux grants a process 65,530 by default.
constexpr std::size_t most_mappings = 60'000;

// Before the first block, so that a pointer shifted far down still lands in the arena.
constexpr std::size_t lead_bytes = std::size_t{64} << 20;

// As far down as an int reaches in an array of doubles.
constexpr std::size_t moat_bytes = std::size_t{16} << 30;

constexpr std::size_t small_case_bytes = std::size_t{512} << 10;

// Freed blocks above this height go back to the system, and are then known only by their records.
constexpr std::size_t quarantine_bytes = std::size_t{512} << 20;

// The empty space on each side grows with the block, since a wrong index tends to miss by a few blocks.
std::size_t clearance(std::size_t size) {
  return std::clamp<std::size_t>(8 * size, TrackingAllocator::least_clearance, 1 << 16);
}

void fill(std::byte* from, std::size_t size, std::byte value) { std::memset(from, static_cast<int>(value), size); }

const std::byte* first_unlike(const std::byte* from, std::size_t size, std::byte value) {
  if (size == 0 || (*from == value && std::memcmp(from, from + 1, size - 1) == 0)) return nullptr;
  return std::find_if(from, from + size, [=](std::byte b) { return b != value; });
}

std::optional<Violation> check_guards(const Allocation& block) {
  constexpr std::size_t size = TrackingAllocator::guard_size;
  for (const std::byte* guard : {block.end(), block.begin - size}) {
    if (const std::byte* bad = first_unlike(guard, size, TrackingAllocator::guard_byte)) {
      return Violation{Violation::Type::overflow, &block, bad - block.begin};
    }
  }
  return std::nullopt;
}

void fill_guards(const Allocation& block) {
  constexpr std::size_t size = TrackingAllocator::guard_size;
  fill(block.begin - size, size, TrackingAllocator::guard_byte);
  fill(block.end(), size, TrackingAllocator::guard_byte);
}

// A huge argument is mostly a gap, which nobody touches.
std::size_t weight_of(std::size_t size, bool is_sparse, Source source) {
  return is_sparse || (source == Source::argument && size > INT32_MAX) ? size / sparse_factor : size;
}

bool stays_poisoned(const Allocation& block, const Arena& arena) {
  return block.source != Source::argument && block.end() < arena.base() + lead_bytes + quarantine_bytes;
}

}  // namespace

TrackingAllocator::TrackingAllocator(std::optional<std::uint32_t> low_bits, std::size_t cap, std::size_t most_addresses)
    : Heap(cap, &arena_),
      arena_(std::min(most_addresses, sparse_factor * std::max(cap, usual_cap)), low_bits,
             most_addresses >= absurd_bytes ? moat_bytes : 0) {
  swept_ = arena_.take(lead_bytes, 1);
  arena_.use_huge_pages(small_case_bytes);
}

Allocation* TrackingAllocator::take_vacancy(std::size_t size, std::size_t alignment) {
  for (auto vacancy = vacancies_.lower_bound(size); vacancy != vacancies_.end() && vacancy->first == size; ++vacancy) {
    if (reinterpret_cast<std::uintptr_t>(vacancy->second->begin) % alignment == 0)
      return vacancies_.extract(vacancy).mapped();
  }
  return nullptr;
}

// Small blocks share their pages, so above the quarantine they go back to the system a run at a time.
void TrackingAllocator::discard_freed_runs() {
  constexpr std::size_t bytes_between_sweeps = std::size_t{32} << 20;
  std::byte* run = std::max(swept_, arena_.base() + lead_bytes + quarantine_bytes);
  if (arena_.top() < run + bytes_between_sweeps) return;
  const auto is_below = [&](const Allocation& block) { return block.end() + guard_size <= run; };
  for (auto block = std::partition_point(blocks_.begin(), blocks_.end(), is_below); block != blocks_.end(); ++block) {
    if (!block->live && !block->is_sparse && !stays_poisoned(*block, arena_)) continue;
    Arena::discard(run, block->begin - guard_size);
    run = block->end() + guard_size;
  }
  Arena::discard(run, swept_ = arena_.top());
}

Allocation* TrackingAllocator::take_new_place(std::size_t size, std::size_t alignment) {
  discard_freed_runs();
  if (arena_.take(clearance(size), 1) == nullptr) return nullptr;
  std::byte* begin = arena_.take(size + clearance(size), alignment);
  if (begin == nullptr) return nullptr;
  starts_.push_back(begin);
  Allocation& block = blocks_.emplace_back();
  block.begin = begin;
  return &block;
}

Allocation* TrackingAllocator::allocate(std::size_t size, std::size_t alignment, Source source, int owner,
                                        const Frames& site) {
  const bool is_sparse = size > sparse_size() && source != Source::argument;
  if (weight_of(size, is_sparse, source) > cap() - live_bytes_) return nullptr;
  if (is_sparse && live_mappings_ + mappings_to_fill(size) > most_mappings) return nullptr;
  alignment = std::max(alignment, alignof(std::max_align_t));
  Allocation* block = take_vacancy(size, alignment);
  if (block == nullptr) block = take_new_place(size, alignment);
  // Sparse blocks use up addresses long before memory.
  if (block == nullptr && is_sparse) {
    vacate();
    block = take_vacancy(size, alignment);
  }
  if (block == nullptr) return nullptr;
  *block = {block->begin, size, source, owner, true, site, {}, is_sparse};
  hollows_.erase(block->begin);
  if (is_sparse) {
    fill_lazily({block->begin, size}, poison_);
    live_mappings_ += mappings_to_fill(size);
  } else if (source != Source::argument) {
    fill(block->begin, std::min(size, most_poisoned_bytes), poison_);
  }
  fill_guards(*block);
  live_bytes_ += weight_of(size, is_sparse, source);
  return block;
}

void TrackingAllocator::clear(const Allocation& block) {
  block.is_sparse ? fill_lazily({block.begin, block.size}, std::byte{}) : fill(block.begin, block.size, std::byte{});
}

std::optional<Violation> TrackingAllocator::release(const void* pointer, Source source, const Frames& site) {
  const auto* address = static_cast<const std::byte*>(pointer);
  Allocation* block = nearest(address, 0);
  if (block == nullptr) return Violation{Violation::Type::invalid_free, nullptr, 0};
  if (address != block->begin || (block->source == Source::argument) != (source == Source::argument)) {
    return Violation{Violation::Type::invalid_free, block, address - block->begin};
  }
  if (!block->live) return Violation{Violation::Type::double_free, block, 0};
  block->live = false;
  block->freed = site;
  if (reuses_promptly()) vacancies_.emplace(block->size, block);
  live_bytes_ -= weight_of(block->size, block->is_sparse, block->source);
  if (block->is_sparse) {
    clear(*block);
    live_mappings_ -= mappings_to_fill(block->size);
    hollows_[block->begin] = block->size;
  } else if (stays_poisoned(*block, arena_)) {
    fill(block->begin, block->size, freed_byte);
  } else if (source != Source::argument) {
    Arena::discard(block->begin, block->end());
  }
  if (block->source != source) return Violation{Violation::Type::mismatched_free, block, 0};
  return check_guards(*block);
}

Allocation* TrackingAllocator::nearest(const std::byte* from, std::size_t size) {
  Allocation*& recent = recent_[(reinterpret_cast<std::uintptr_t>(from) >> 8) % recent_.size()];
  if (recent != nullptr && recent->begin <= from && from < recent->end()) return recent;
  if (blocks_.empty()) return nullptr;
  auto above = static_cast<std::size_t>(std::upper_bound(starts_.begin(), starts_.end(), from) - starts_.begin());
  if (above == 0) return &blocks_.front();
  Allocation& below = blocks_[above - 1];
  if (from < below.end() || above == blocks_.size()) return recent = &below;
  const bool is_closer_above = starts_[above] - from < from - below.end() ||
                               (from > below.end() && size > static_cast<std::size_t>(starts_[above] - from));
  return is_closer_above ? &blocks_[above] : &below;
}

std::optional<Violation> TrackingAllocator::check_access(const Allocation* block, const std::byte* from,
                                                         std::size_t size, int owner) {
  if (block == nullptr) return Violation{Violation::Type::overflow, nullptr, 0};
  const std::int64_t offset = from - block->begin;
  if (owner >= 0 && block->owner != owner) return Violation{Violation::Type::foreign_block, block, offset};
  if (from < block->begin || from >= block->end()) return Violation{Violation::Type::overflow, block, offset};
  if (!block->live) return Violation{Violation::Type::use_after_free, block, offset};
  if (size > static_cast<std::size_t>(block->end() - from)) {
    return Violation{Violation::Type::overflow, block, static_cast<std::int64_t>(block->size)};
  }
  return std::nullopt;
}

bool TrackingAllocator::is_harmless(const Allocation& block, const std::byte* from, std::size_t size) const {
  const std::byte* low = block.begin - clearance(block.size);
  const std::byte* high = block.end() + clearance(block.size);
  return owns(from) && low <= from && from <= high && size <= static_cast<std::size_t>(high - from);
}

std::optional<Violation> TrackingAllocator::find_damage() const {
  for (const Allocation& block : blocks_) {
    if (block.live) {
      if (auto violation = check_guards(block)) return violation;
    } else if (block.is_sparse || stays_poisoned(block, arena_)) {
      if (const std::byte* bad = block.is_sparse ? first_written({block.begin, block.size})
                                                 : first_unlike(block.begin, block.size, freed_byte)) {
        return Violation{Violation::Type::use_after_free, &block, bad - block.begin};
      }
    }
  }
  return std::nullopt;
}

std::vector<const Allocation*> TrackingAllocator::live_blocks() const {
  std::vector<const Allocation*> live;
  for (const Allocation& block : blocks_) {
    if (block.live) live.push_back(&block);
  }
  return live;
}

void TrackingAllocator::recycle() {
  // Going back to the last live block would give up the places before it.
  if (reuses_promptly()) return;
  std::erase_if(blocks_, [](const Allocation& block) { return !block.live; });
  vacancies_.clear();
  starts_.clear();
  for (const Allocation& block : blocks_) {
    starts_.push_back(block.begin);
    // Damage has been reported by now, and must not be laid on a later case.
    fill_guards(block);
  }
  recent_.fill(nullptr);
  arena_.rewind(blocks_.empty() ? arena_.base() + lead_bytes : blocks_.back().end() + clearance(blocks_.back().size));
  swept_ = std::min(swept_, arena_.top());
  hollows_.erase(hollows_.lower_bound(arena_.top()), hollows_.end());
}

std::size_t TrackingAllocator::footprint() const {
  std::size_t bytes = arena_.used();
  for (const auto& [place, size] : hollows_) bytes -= size;
  return bytes;
}

void TrackingAllocator::vacate() {
  vacancies_.clear();
  for (Allocation& block : blocks_) {
    if (!block.live) vacancies_.emplace(block.size, &block);
  }
}

}  // namespace collcheck::alloc
