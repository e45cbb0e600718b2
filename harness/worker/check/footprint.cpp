#include "worker/check/footprint.hpp"

#include <utility>

namespace collcheck {
namespace {

template <class Visitor>
void for_each_range(const Elements& elements, Visitor visit) {
  const auto origin = reinterpret_cast<std::int64_t>(elements.origin);
  elements.map->for_each_run(elements.bytes(), [&](const ScalarRun& run) {
    visit(ByteRange{origin + run.offset, origin + run.offset + run.bytes()});
  });
}

// Whether each run starts after the one before, from one element to the next too.
bool ascends(const Elements& elements) {
  const std::vector<ScalarRun>& runs = elements.map->runs();
  const auto steps_back = [](const ScalarRun& a, const ScalarRun& b) { return b.offset < a.offset + a.bytes(); };
  return std::ranges::adjacent_find(runs, steps_back) == runs.end() &&
         (elements.count == 1 || elements.map->data_range(1).size() <= elements.map->extent());
}

}  // namespace

ByteRange Elements::span() const {
  if (bytes() == 0) return {};
  const ByteRange range = map->data_range(count);
  const auto address = reinterpret_cast<std::int64_t>(origin);
  return {address + range.low, address + range.high};
}

ByteRange span_of(std::span<const Elements> parts) {
  ByteRange span;
  for (const Elements& part : parts) span.include(part.span());
  return span;
}

Footprint::Footprint(std::span<const Elements> parts) : span_(span_of(parts)) {
  std::vector<ByteRange> runs;
  for (const Elements& part : parts) for_each_range(part, [&](ByteRange range) { runs.push_back(range); });
  const auto is_lower = [](ByteRange a, ByteRange b) { return a.low < b.low; };
  if (!std::ranges::is_sorted(runs, is_lower)) std::ranges::sort(runs, is_lower);
  for (const ByteRange run : runs) {
    if (ranges_.empty() || ranges_.back().high < run.low) {
      ranges_.push_back(run);
      continue;
    }
    has_a_byte_twice_ |= run.low < ranges_.back().high;
    ranges_.back().include(run);
  }
}

bool Footprint::has_any_of(ByteRange addresses) const {
  const auto first =
      std::ranges::partition_point(ranges_, [&](ByteRange range) { return range.high <= addresses.low; });
  return addresses.size() > 0 && first != ranges_.end() && first->low < addresses.high;
}

bool Footprint::touches(const Elements& elements) const {
  if (!touches(elements.span())) return false;
  bool found = false;
  for_each_range(elements, [&](ByteRange range) { found = found || touches(range); });
  return found;
}

std::size_t Footprint::fingerprint() const {
  std::size_t hash = 0;
  for (const ByteRange range : ranges_) {
    const std::string_view bytes(reinterpret_cast<const char*>(range.low), static_cast<std::size_t>(range.size()));
    hash = 31 * hash + std::hash<std::string_view>()(bytes);
  }
  return hash;
}

bool share_a_byte(std::span<const Elements> left, std::span<const Elements> right) {
  if (!intersect(span_of(left), span_of(right))) return false;
  const Footprint footprint(left);
  return std::ranges::any_of(right, [&](const Elements& part) { return footprint.touches(part); });
}

bool has_a_byte_twice(std::span<const Elements> parts) {
  std::int64_t end = INT64_MIN;
  const auto follows = [&](const Elements& part) {
    if (part.bytes() == 0) return true;
    const ByteRange span = part.span();
    return std::exchange(end, span.high) <= span.low && ascends(part);
  };
  return !std::ranges::all_of(parts, follows) && Footprint(parts).has_a_byte_twice();
}

}  // namespace collcheck
