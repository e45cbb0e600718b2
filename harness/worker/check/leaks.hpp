// What a rank has left behind once its clean-up has run. It is lost if nothing points to it, and else kept.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "heap.hpp"
#include "worker/check/ledger.hpp"

namespace collcheck {

struct Remains {
  std::vector<const alloc::Allocation*> blocks;
  Ledger::Entries resources;
  std::vector<std::span<const std::byte>> roots;  // the code's statics, and what else lasts
  Stack trail;
};

// The name of a block that the C library, or another that the code is linked with, has made for the code.
inline constexpr std::array<char, sizeof "library's block"> library_block = {"library's block"};

// Such a library may keep what it allocates, as the C library keeps its buffers and time zones. But it outlives the
// run, so its blocks are a leak only where two runs in a row have each left more.
using LibraryBlocks = std::map<Stack, std::size_t>;
LibraryBlocks count_library_blocks(const alloc::Heap& heap, Reporter& reporter);
LibraryBlocks growth_between(const LibraryBlocks& before, LibraryBlocks after);

// One symptom for each site, however many ranks have leaked there.
class Leaks {
 public:
  // Of what the code has made itself.
  Leaks() = default;
  // Of what its libraries have made for it, at the sites that have grown in both runs.
  Leaks(const LibraryBlocks& first_growth, LibraryBlocks second_growth);

  void add(const Witness& witness, const Remains& remains);
  [[nodiscard]] std::vector<Symptom> of_kind(Kind kind) const;

 private:
  void add(Symptom symptom, std::size_t bytes, bool is_kept);

  std::optional<LibraryBlocks> grown_;
  std::map<std::pair<Kind, Stack>, Symptom> by_site_;
};

}  // namespace collcheck
