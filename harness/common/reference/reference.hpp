// What each rank puts in and must get out, for one call. All data is packed: scalars side by side, with no gaps.
// Of a huge call's blocks it has just the samples.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "common/model/case.hpp"

namespace collcheck {

class Reference {
 public:
  // With `only_rank`, it knows that rank's input and result alone, which mostly takes less work.
  Reference(const Call& call, const CommShape& shape, std::uint64_t seed, std::optional<int> only_rank = std::nullopt);
  Reference(const Reference&) = delete;
  Reference& operator=(const Reference&) = delete;

  // The data of one block of a rank's send side.
  [[nodiscard]] const std::byte* input(int rank, int block) const;

  // The same for the receive side; null where no edge arrives.
  [[nodiscard]] const std::byte* expected(int rank, int block) const;

 private:
  void fold_inputs(int ranks);
  [[nodiscard]] std::int64_t offset_of(int rank, int block) const;
  [[nodiscard]] std::int64_t bytes_of(int rank) const { return offset_of(rank + 1, 0) - offset_of(rank, 0); }

  const Call& call_;
  Pattern pattern_;
  std::vector<std::size_t> first_blocks_;  // by rank, and then the end: where its entries start in offsets_
  std::vector<std::int64_t> offsets_;      // into inputs_, by rank and block, and then the end
  std::vector<std::byte> inputs_;
  std::vector<std::byte> folded_;      // of a reduction: for each bundle of edges, all of its senders' blocks folded
  std::vector<std::int64_t> results_;  // of a reduction: into folded_, by receiver; -1 where nothing arrives
};

// Fresh for each call of a case.
std::uint64_t data_seed(const Case& c, std::int64_t call_index);

}  // namespace collcheck
