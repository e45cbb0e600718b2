// Where a datatype's scalars lie in memory, by the rules of MPI 3.1, 4.1.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "common/model/scalar.hpp"

namespace collcheck {

// Adjacent scalars of one type.
struct ScalarRun {
  std::int64_t offset;
  const Scalar* scalar;
  std::int64_t count;

  [[nodiscard]] std::int64_t bytes() const { return count * scalar->size; }
};

// Byte offsets from a buffer's origin: [low, high).
struct ByteRange {
  std::int64_t low = 0;
  std::int64_t high = 0;

  [[nodiscard]] std::int64_t size() const { return high - low; }
  void include(ByteRange other);
};

class TypeMap {
 public:
  TypeMap() = default;
  explicit TypeMap(const Scalar& scalar);

  // Every constructor is a series of these: `length` elements of `member`, the first at `displacement`.
  void append(std::int64_t length, std::int64_t displacement, const TypeMap& member);
  void pad_like_a_struct();
  void resize(std::int64_t lb, std::int64_t extent);

  [[nodiscard]] const std::vector<ScalarRun>& runs() const { return runs_; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] std::int64_t lb() const { return lb_; }
  [[nodiscard]] std::int64_t extent() const { return ub_ - lb_; }
  [[nodiscard]] int alignment() const { return alignment_; }

  // Any number of elements form one run.
  [[nodiscard]] bool is_dense() const { return runs_.size() == 1 && size_ == extent(); }

  // From the first to the last byte of data in `count` elements.
  [[nodiscard]] ByteRange data_range(std::int64_t count) const;

  // The same, widened to the elements' bounds: what a program would allocate for them.
  [[nodiscard]] ByteRange storage_range(std::int64_t count) const;

  // Whether some number of elements would put two scalars on one byte.
  [[nodiscard]] bool overlaps_itself() const;

  // Calls `visit` on the runs that hold the first `bytes` of data, in the order in which they are sent. The last may
  // reach past `bytes`.
  template <class Visitor>
  void for_each_run(std::int64_t bytes, Visitor&& visit) const {
    if (bytes <= 0 || size_ == 0) return;
    if (is_dense()) {
      const ScalarRun& run = runs_.front();
      visit(ScalarRun{run.offset, run.scalar, (bytes + run.scalar->size - 1) / run.scalar->size});
      return;
    }
    for (std::int64_t origin = 0;; origin += extent()) {
      for (const ScalarRun& run : runs_) {
        visit(ScalarRun{origin + run.offset, run.scalar, run.count});
        if ((bytes -= run.bytes()) <= 0) return;
      }
    }
  }

  // Likewise for data without its gaps, in as few runs as can be. The offsets are those of the packed data.
  template <class Visitor>
  void for_each_packed_run(std::int64_t bytes, Visitor&& visit) const {
    const auto is_like_first = [&](const ScalarRun& run) { return run.scalar == runs_.front().scalar; };
    if (bytes > 0 && size_ > 0 && std::ranges::all_of(runs_, is_like_first))
      return visit(ScalarRun{0, runs_.front().scalar, bytes / runs_.front().scalar->size});
    std::int64_t offset = 0;
    for_each_run(bytes, [&](const ScalarRun& run) {
      visit(ScalarRun{offset, run.scalar, run.count});
      offset += run.bytes();
    });
  }

  void pack(const std::byte* origin, std::byte* packed, std::int64_t bytes) const;
  void unpack(const std::byte* packed, std::byte* origin, std::int64_t bytes) const;

 private:
  void append_run(ScalarRun run);

  std::vector<ScalarRun> runs_;
  ByteRange data_;
  std::int64_t size_ = 0;
  std::int64_t lb_ = 0;
  std::int64_t ub_ = 0;
  int alignment_ = 1;
  bool resized_ = false;  // bounds that were set by hand outrank those that follow from data
};

// For memmove, memcmp and memset on the runs of a type with gaps, which are many and mostly one scalar long.
// Calls `work(size)`, with a constant for a common size: then such a function becomes a move or two.
template <class Work>
auto with_size(std::int64_t size, Work work) {
  if (size == 1) return work(std::integral_constant<std::size_t, 1>());
  if (size == 2) return work(std::integral_constant<std::size_t, 2>());
  if (size == 4) return work(std::integral_constant<std::size_t, 4>());
  if (size == 8) return work(std::integral_constant<std::size_t, 8>());
  if (size == 16) return work(std::integral_constant<std::size_t, 16>());
  return work(static_cast<std::size_t>(size));
}

}  // namespace collcheck
