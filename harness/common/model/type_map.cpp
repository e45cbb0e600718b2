#include "common/model/type_map.hpp"

#include <cstring>

namespace collcheck {

void ByteRange::include(ByteRange other) {
  if (other.size() == 0) return;
  *this = size() == 0 ? other : ByteRange{std::min(low, other.low), std::max(high, other.high)};
}

TypeMap::TypeMap(const Scalar& scalar) : ub_(scalar.size), alignment_(scalar.alignment) { append_run({0, &scalar, 1}); }

void TypeMap::append_run(ScalarRun run) {
  size_ += run.bytes();
  data_.include({run.offset, run.offset + run.bytes()});
  if (!runs_.empty() && runs_.back().scalar == run.scalar && runs_.back().offset + runs_.back().bytes() == run.offset) {
    runs_.back().count += run.count;
  } else {
    runs_.push_back(run);
  }
}

void TypeMap::append(std::int64_t length, std::int64_t displacement, const TypeMap& member) {
  if (length == 0 || (member.size_ == 0 && !member.resized_)) return;
  const std::int64_t last = (length - 1) * member.extent();
  const std::int64_t lb = displacement + member.lb_ + std::min<std::int64_t>(0, last);
  const std::int64_t ub = displacement + member.ub_ + std::max<std::int64_t>(0, last);
  if (!resized_ && (member.resized_ || size_ == 0)) {
    lb_ = lb;
    ub_ = ub;
    resized_ = member.resized_;
  } else if (resized_ == member.resized_) {
    lb_ = std::min(lb_, lb);
    ub_ = std::max(ub_, ub);
  }
  alignment_ = std::max(alignment_, member.alignment_);
  member.for_each_run(length * member.size_, [&](ScalarRun run) {
    run.offset += displacement;
    append_run(run);
  });
}

void TypeMap::pad_like_a_struct() {
  if (!resized_) ub_ += (alignment_ - extent() % alignment_) % alignment_;
}

void TypeMap::resize(std::int64_t lb, std::int64_t extent) {
  lb_ = lb;
  ub_ = lb + extent;
  resized_ = true;
}

ByteRange TypeMap::data_range(std::int64_t count) const {
  if (count <= 0 || size_ == 0) return {};
  const std::int64_t last = (count - 1) * extent();
  return {data_.low + std::min<std::int64_t>(0, last), data_.high + std::max<std::int64_t>(0, last)};
}

ByteRange TypeMap::storage_range(std::int64_t count) const {
  ByteRange range = data_range(count);
  range.include({lb_, lb_ + count * extent()});
  return range;
}

bool TypeMap::overlaps_itself() const {
  if (size_ == 0) return false;
  if (size_ > extent() || runs_.size() == 1) return size_ > extent();
  // Two bytes meet at some count exactly if their offsets are equal modulo the extent.
  std::vector<ByteRange> folded;
  for (const ScalarRun& run : runs_) {
    const std::int64_t low = (run.offset - data_.low) % extent();
    folded.push_back({low, low + run.bytes()});
  }
  std::ranges::sort(folded, [](ByteRange a, ByteRange b) { return a.low < b.low; });
  folded.push_back({folded.front().low + extent(), 0});
  return std::ranges::adjacent_find(folded, [](ByteRange a, ByteRange b) { return a.high > b.low; }) != folded.end();
}

void TypeMap::pack(const std::byte* origin, std::byte* packed, std::int64_t bytes) const {
  std::int64_t done = 0;
  for_each_run(bytes, [&](const ScalarRun& run) {
    with_size(std::min(run.bytes(), bytes - done),
              [&](auto size) { std::memmove(packed + done, origin + run.offset, size); });
    done += run.bytes();
  });
}

void TypeMap::unpack(const std::byte* packed, std::byte* origin, std::int64_t bytes) const {
  std::int64_t done = 0;
  for_each_run(bytes, [&](const ScalarRun& run) {
    with_size(std::min(run.bytes(), bytes - done),
              [&](auto size) { std::memmove(origin + run.offset, packed + done, size); });
    done += run.bytes();
  });
}

}  // namespace collcheck
