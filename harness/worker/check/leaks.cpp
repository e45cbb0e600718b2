#include "worker/check/leaks.hpp"

#include <fmt/core.h>

#include <cstring>
#include <set>

#include "common/basics/text.hpp"
#include "worker/check/blocks.hpp"

namespace collcheck {
namespace {

using alloc::Allocation;

// What the roots lead to. Any bytes that look like a pointer into a block, or like a handle, are taken for one.
class Reachable {
 public:
  explicit Reachable(const Remains& remains) : open_(remains.roots) {
    for (const Allocation* block : remains.blocks)
      unreached_.emplace(reinterpret_cast<std::uintptr_t>(block->end()), block);
    for (const auto& [resource, entry] : remains.resources) unseen_.insert(resource.value);
    while (!open_.empty() && !(unreached_.empty() && unseen_.empty())) {
      const std::span<const std::byte> bytes = open_.back();
      open_.pop_back();
      scan(bytes);
    }
    // What a mapping holds cannot be read safely, so anything may hang on one that is kept.
    for (const auto& [resource, entry] : remains.resources) {
      if (resource.sort == Sort::mapping && has(resource)) unreached_.clear();
    }
  }

  [[nodiscard]] bool has(const Allocation& block) const {
    return !unreached_.contains(reinterpret_cast<std::uintptr_t>(block.end()));
  }
  [[nodiscard]] bool has(Resource resource) const { return !unseen_.contains(resource.value); }

 private:
  void scan(std::span<const std::byte> bytes) {
    for (std::size_t at = 0; at + sizeof(int) <= bytes.size(); at += sizeof(int)) {
      std::uintptr_t word = 0;
      // Copies of a fixed size are no calls, in which a tool would object to the gaps between variables.
      at + sizeof word <= bytes.size() ? std::memcpy(&word, &bytes[at], sizeof word)
                                       : std::memcpy(&word, &bytes[at], sizeof(int));
      if (word == 0) continue;
      if (!unseen_.empty()) {
        unseen_.erase(word);
        unseen_.erase(static_cast<std::uint32_t>(word));
      }
      const auto next = unreached_.lower_bound(word);
      if (next == unreached_.end() || word < reinterpret_cast<std::uintptr_t>(next->second->begin)) continue;
      // Reading all of a sparse block would fill its pages.
      constexpr std::size_t most_sparse_bytes = std::size_t{1} << 20;
      const Allocation& block = *next->second;
      open_.emplace_back(block.begin, block.is_sparse ? std::min(block.size, most_sparse_bytes) : block.size);
      unreached_.erase(next);
    }
  }

  std::vector<std::span<const std::byte>> open_;
  std::map<std::uintptr_t, const Allocation*> unreached_;  // by their ends
  std::set<std::uintptr_t> unseen_;
};

std::string leak_words(Resource resource, std::size_t bytes) {
  if (resource.sort == Sort::mapping) return "never unmaps " + plural(bytes, "byte");
  const char* verb = resource.sort == Sort::descriptor ? "closes"
                     : resource.sort == Sort::request  ? "completes or frees"
                                                       : "frees";
  return fmt::format("never {} the {} that it makes", verb, row_of(resource.sort).name);
}

}  // namespace

Leaks::Leaks(const LibraryBlocks& first_growth, LibraryBlocks second_growth) : grown_(std::move(second_growth)) {
  std::erase_if(*grown_, [&](const auto& site) { return !first_growth.contains(site.first); });
}

void Leaks::add(Symptom symptom, std::size_t bytes, bool is_kept) {
  const Stack site = symptom.places.empty() ? Stack() : symptom.places.front().stack;
  const auto [entry, is_first] = by_site_.try_emplace({symptom.kind, site}, symptom);
  Symptom& all = entry->second;
  if (is_first || !is_kept) all.retention = is_kept ? Retention::kept : Retention::lost;
  if (all.kind == Kind::handle_leak) all.rank = std::min(all.rank, symptom.rank);
  ++all.leaked;
  all.leaked_bytes += static_cast<std::int64_t>(bytes);
}

void Leaks::add(const Witness& witness, const Remains& remains) {
  const auto counts = [&](const Allocation* block) {
    const bool is_of_library = block->name == library_block.data();
    return grown_ ? is_of_library && grown_->contains(witness.reporter->stack_of(block->allocated)) : !is_of_library;
  };
  if (remains.resources.empty() && std::ranges::none_of(remains.blocks, counts)) return;
  const Reachable reach(remains);
  for (const Allocation* block : remains.blocks) {
    if (!counts(block)) continue;
    const std::string what = "never frees " + plural(block->size, "byte");
    Symptom symptom = symptom_about(witness, Kind::leak, what, block, Role::allocated, {});
    symptom.trail = remains.trail;
    add(std::move(symptom), block->size, reach.has(*block));
  }
  for (const auto& [resource, entry] : remains.resources) {
    // A key value that a static variable still holds is the standard's own way to cache.
    if (grown_ || (resource.sort == Sort::key_value && reach.has(resource))) continue;
    Symptom symptom =
        witness.symptom(row_of(resource.sort).leak, leak_words(resource, entry.bytes), Role::made, entry.site);
    symptom.rank = entry.rank;
    symptom.trail = remains.trail;
    add(std::move(symptom), entry.bytes, reach.has(resource));
  }
}

std::vector<Symptom> Leaks::of_kind(Kind kind) const {
  std::vector<Symptom> symptoms;
  for (const auto& [key, symptom] : by_site_) {
    if (symptom.kind == kind) symptoms.push_back(symptom);
  }
  return symptoms;
}

LibraryBlocks count_library_blocks(const alloc::Heap& heap, Reporter& reporter) {
  LibraryBlocks counts;
  for (const Allocation* block : heap.live_blocks()) {
    if (block->name == library_block.data()) ++counts[reporter.stack_of(block->allocated)];
  }
  return counts;
}

LibraryBlocks growth_between(const LibraryBlocks& before, LibraryBlocks after) {
  std::erase_if(after,
                [&](const auto& site) { return before.contains(site.first) && site.second <= before.at(site.first); });
  return after;
}

}  // namespace collcheck
