#include "common/reference/reference.hpp"

#include <algorithm>

#include "common/basics/random.hpp"
#include "common/model/layout.hpp"
#include "common/reference/fold.hpp"
#include "common/reference/inputs.hpp"

namespace collcheck {

Reference::Reference(const Call& call, const CommShape& shape, std::uint64_t seed, std::optional<int> only_rank)
    : call_(call), pattern_(call.operation->pattern(shape, call.root)), first_blocks_{0}, offsets_{0} {
  const int ranks = shape.ranks;
  if (only_rank)
    std::erase_if(pattern_.bundles, [&](const EdgeBundle& bundle) { return !bundle.receivers.contains(*only_rank); });
  for (int rank = 0; rank < ranks; ++rank) {
    const auto sends = [&](const EdgeBundle& bundle) { return bundle.senders.contains(rank); };
    const bool matters =
        only_rank.value_or(rank) == rank || std::any_of(pattern_.bundles.begin(), pattern_.bundles.end(), sends);
    for (const std::int64_t size : input_sizes(call, shape, rank))
      offsets_.push_back(offsets_.back() + (matters ? size : 0));
    first_blocks_.push_back(offsets_.size() - 1);
  }
  // One byte more, so that even empty data has an address.
  inputs_.resize(static_cast<std::size_t>(offsets_.back()) + 1);
  for (int rank = 0; rank < ranks; ++rank) {
    make_input(call, ranks, rank, seed, {inputs_.data() + offset_of(rank, 0), inputs_.data() + offset_of(rank + 1, 0)});
  }
  if (call.operation->reduces()) fold_inputs(ranks);
}

std::int64_t Reference::offset_of(int rank, int block) const {
  return offsets_[first_blocks_[static_cast<std::size_t>(rank)] + static_cast<std::size_t>(block)];
}

void Reference::fold_inputs(int ranks) {
  const auto bytes_of = [&](const EdgeBundle& bundle) {
    return offset_of(bundle.senders.first + 1, 0) - offset_of(bundle.senders.first, 0);
  };
  std::int64_t all_bytes = 1;
  for (const EdgeBundle& bundle : pattern_.bundles) all_bytes += bytes_of(bundle);
  folded_.resize(static_cast<std::size_t>(all_bytes));
  results_.assign(static_cast<std::size_t>(ranks), -1);
  RankRange done;
  for (std::byte* total = folded_.data(); const EdgeBundle& bundle : pattern_.bundles) {
    const std::int64_t bytes = bytes_of(bundle);
    // Each result of a scan goes on from the one before.
    const RankRange senders = bundle.senders;
    const bool goes_on = done.end > done.first && done.first == senders.first && done.end <= senders.end;
    std::copy_n(goes_on ? total - bytes : input(senders.first, 0), bytes, total);
    for (int sender = goes_on ? done.end : senders.first + 1; sender < senders.end; ++sender) {
      call_.type.map().for_each_packed_run(bytes, [&](const ScalarRun& run) {
        fold(call_.op, *run.scalar, total + run.offset, input(sender, 0) + run.offset, total + run.offset, run.count);
      });
    }
    for (int rank = bundle.receivers.first; rank < bundle.receivers.end; ++rank) {
      const int block = pattern_.edge(bundle, senders.first, rank).send_block;
      results_[static_cast<std::size_t>(rank)] =
          total - folded_.data() + offset_of(senders.first, block) - offset_of(senders.first, 0);
    }
    done = senders;
    total += bytes;
  }
}

const std::byte* Reference::input(int rank, int block) const { return inputs_.data() + offset_of(rank, block); }

const std::byte* Reference::expected(int rank, int block) const {
  if (call_.operation->reduces()) {
    const std::int64_t result = results_[static_cast<std::size_t>(rank)];
    return result < 0 ? nullptr : folded_.data() + result;
  }
  for (const EdgeBundle& bundle : pattern_.bundles) {
    const int sender = bundle.senders.first + block - bundle.first_receive_block;
    if (bundle.receivers.contains(rank) && bundle.senders.contains(sender))
      return input(sender, pattern_.edge(bundle, sender, rank).send_block);
  }
  return nullptr;
}

std::uint64_t data_seed(const Case& c, std::int64_t call_index) {
  // Counted from the case's own call, so that dropping an earlier one leaves its data as it was.
  return Random({static_cast<std::uint64_t>(c.data), static_cast<std::uint64_t>(call_index - std::ssize(c.after))})
      .next();
}

}  // namespace collcheck
