// How many elements each block of a call has, and where one rank's blocks lie in its buffers.
#pragma once

#include <cstdint>
#include <vector>

#include "common/model/case.hpp"

namespace collcheck {

// What a huge call reaches, in bytes.
constexpr std::int64_t huge_threshold = std::int64_t{1} << 31;

// Of a huge call's block, only this many elements are filled and checked. They are evenly spread from first to last.
constexpr std::int64_t samples_a_block = 17;

// Elements of `call.type` in the piece that `sender` has for `receiver`, as `count` or `counts` gives it.
int piece_count(const Call& call, int ranks, int sender, int receiver);

// Whether the rank has a part on that side, be it in place.
bool takes_part(const Call& call, const CommShape& shape, int rank, Side side);

// Elements of `call.type`, as MPI gets them. Also for a side on which the rank takes no part.
std::vector<std::int64_t> block_counts(const Call& call, const CommShape& shape, int rank, Side side);

// For each block that the rank sends, the bytes of data that the reference has.
std::vector<std::int64_t> input_sizes(const Call& call, const CommShape& shape, int rank);

struct Block {
  std::int64_t count = 0;
  const Datatype* type = nullptr;  // points into the Call
  std::int64_t displacement = 0;   // as MPI takes it: in extents, or in bytes where each block has its own type
  std::int64_t offset = 0;         // in bytes from the buffer's origin
  std::int64_t sampled_from = 0;   // if only samples are filled and checked: its length in elements of `call.type`
  bool is_idle = false;            // it waits for a neighbour that is MPI_PROC_NULL, so it must stay as it is

  // The data that is filled and checked lies in this many equal stretches.
  [[nodiscard]] std::int64_t stretches() const { return sampled_from > 0 ? samples_a_block : 1; }
  [[nodiscard]] std::int64_t stretch_count() const { return sampled_from > 0 ? count / sampled_from : count; }
  [[nodiscard]] std::int64_t stretch_start(std::int64_t stretch) const {
    return stretch * (sampled_from - 1) / (samples_a_block - 1) * stretch_count();
  }
  [[nodiscard]] std::int64_t data_bytes() const { return stretches() * stretch_count() * type->map().size(); }
};

struct Layout {
  std::vector<Block> blocks;  // one, or one for each peer or neighbour
  ByteRange range;

  // For an argument that describes all blocks alike. A rank without neighbours has none.
  [[nodiscard]] Block first(const Call& call) const {
    return blocks.empty() ? Block{call.count, &call.type} : blocks.front();
  }
};

// Also for a side that MPI ignores on this rank: then it is what a careful program would pass there.
Layout layout_of(const Call& call, const CommShape& shape, int rank, Side side);

// Whether this rank passes MPI_IN_PLACE for that side's buffer.
bool passes_in_place(const Call& call, int rank, Side side);

// Whether MPI reads that side's arguments on this rank.
bool is_significant(const Call& call, const CommShape& shape, int rank, Side side);

// `buffer`, `count` and `datatype` serve both sides, and follow this one.
Side leading_side(const Call& call, const CommShape& shape, int rank);

// The blocks of the receive buffer that hold the input of a rank that sends in place.
Layout in_place_input(const Call& call, const CommShape& shape, int rank);

// Whether all counts and displacements fit a function that is not the large-count one.
bool fits_ints(const Call& call, const CommShape& shape);

// In bytes, among those that MPI uses.
std::int64_t largest_buffer(const Call& call, const CommShape& shape);

// An upper bound on all ranks' buffers together.
std::int64_t buffer_bytes(const Call& call, const CommShape& shape);

// About how many microseconds the case takes in the simulator. It follows from the case alone.
std::int64_t work_of(const Case& c);

// It is more work than any drawn case.
inline bool is_heavy(const Case& c) {
  constexpr std::int64_t most_drawn_work = 60'000;
  return work_of(c) > most_drawn_work;
}

// The bytes by which to allow a call its time. A huge one is plain, and collcheck touches little of it.
inline std::int64_t timed_bytes(const Call& call, const CommShape& shape) {
  constexpr int huge_discount = 16;
  return buffer_bytes(call, shape) / (call.huge ? huge_discount : 1);
}

}  // namespace collcheck
