// Whether the checked code may read or write a range of memory, and where it last wrote to a caller's buffer.
#include <fmt/format.h>

#include "common/basics/text.hpp"
#include "tracking.hpp"
#include "worker/check/blocks.hpp"
#include "worker/check/checked_memory.hpp"
#include "worker/check/red_zones.hpp"

namespace collcheck {
namespace {

Touch touch_of(const std::byte* from, std::size_t size, const Access& access) {
  return {from, size, access.writes, access.verb, access.frames()};
}

}  // namespace

void CheckedMemory::report_bad_access(const alloc::Violation& violation, const std::byte* from, std::size_t size,
                                      const Access& access) {
  using Type = alloc::Violation::Type;
  if (!reporter_.has_reported(violation.type == Type::use_after_free ? Kind::use_after_free : Kind::overflow))
    reporter_.report(describe_bad_access(*access.rank, violation, touch_of(from, size, access)));
  const alloc::Allocation* block = violation.block;
  if (block == nullptr || violation.type == Type::foreign_block ||
      !(is_apart(from) ? block->live : heap.is_harmless(*block, from, size)))
    reporter_.stop();
}

// A tool's blocks lie close together, so an access that misses by far lands in a neighbour, live or freed. It is still
// an overflow of the block that it was aimed at.
void CheckedMemory::report_if_far_miss(const std::byte* from, std::size_t size, const Access& access) {
  const alloc::Allocation* block = access.aimed_at;
  if (block == nullptr || (from + tool_redzone >= block->begin && from < block->end() + tool_redzone)) return;
  report_bad_access({alloc::Violation::Type::overflow, block, from - block->begin}, from, size, access);
}

void CheckedMemory::note_write(const alloc::Allocation& block, const std::byte* from, std::size_t size, bool has_gaps,
                               const Access& access) {
  if (!may_be_written(block)) {
    report_if_far_miss(from, size, access);
    if (!reporter_.has_reported(Kind::clobber))
      reporter_.report(describe_clobber(*access.rank, block, touch_of(from, size, access)));
    return;
  }
  std::vector<BufferWrite>& writes = access.rank->writes;
  const Frames site = access.site != nullptr ? *access.site : Frames(access.caller);
  if (access.site == nullptr) reporter_.pass_site(site);
  // A loop's writes count as one. The list stays short, at the price of a vaguer answer after very many writes.
  constexpr std::ptrdiff_t loop_body = 8;
  constexpr std::size_t longest = 512;
  for (auto write = writes.rbegin(); write != writes.rend() && write - writes.rbegin() < loop_body; ++write) {
    const bool adjoins = access.site == nullptr || (from <= write->high && write->low <= from + size);
    if (write->site.addresses[0] != site.addresses[0] || write->has_gaps != has_gaps || !adjoins) continue;
    write->low = std::min(write->low, from);
    write->high = std::max(write->high, from + size);
    return;
  }
  if (writes.size() == longest) writes.erase(writes.begin(), writes.begin() + longest / 2);
  writes.push_back({from, from + size, site, has_gaps});
}

// False, with nothing reported, if a range with gaps does not fit one block: its pieces still may.
bool CheckedMemory::check_span(const std::byte* from, std::size_t size, bool has_gaps, const Access& access) {
  constexpr std::uintptr_t null_page_size = 1 << 16;
  if (size == 0) return true;
  const bool is_near_null = reinterpret_cast<std::uintptr_t>(from) + null_page_size < 2 * null_page_size;
  if (const void* forbidden = tool != nullptr && !is_near_null ? tool->first_forbidden_byte(from, size) : nullptr) {
    if (has_gaps) return false;
    report_if_far_miss(from, size, access);
    report_forbidden(forbidden, fmt::format("{} {}", access.verb, plural(size, "byte")), access);
  }
  const bool is_stock = run_->is_stock;
  if (!has_record_of(from)) {
    // The neighbour may be one of the library's objects. Only loaded code has types that reach its stack or statics.
    if (is_stock && !has_gaps && !is_near_null) report_if_far_miss(from, size, access);
    if (const std::int8_t mark = shadow != nullptr && !has_gaps ? red_zone_in(shadow, from, size) : std::int8_t{0})
      access.rank->report_and_stop(
          describe_overrun(*access.rank, touch_of(from, size, access), mark == static_red_zone));
    // A library's own algorithms may count on its skipping a transfer with a null buffer.
    if (is_stock || !is_near_null) return !has_gaps;
    access.rank->report_and_stop(describe_null_access(*access.rank, touch_of(from, size, access), from == in_place));
  }
  const alloc::Allocation* block = is_apart(from) ? argument_near(from) : heap.nearest(from, size);
  // Ranks that share a process share their libraries' tables.
  const bool is_shared = access.may_be_remote || (block != nullptr && block->name == library_block.data()) ||
                         (is_stock && block != nullptr && block->source != alloc::Source::argument &&
                          block->source != alloc::Source::new_array);
  if (const auto violation =
          alloc::TrackingAllocator::check_access(block, from, size, is_shared ? -1 : access.rank->process)) {
    if (has_gaps) return false;
    report_bad_access(*violation, from, size, access);
  } else if (access.writes && block->source == alloc::Source::argument) {
    note_write(*block, from, size, has_gaps, access);
  }
  return true;
}

void CheckedMemory::check_elements(const void* origin, const TypeMap& map, std::int64_t bytes, Access access) {
  if (bytes <= 0 || map.size() == 0) return;
  const auto* base = static_cast<const std::byte*>(origin);
  if (tool != nullptr) access.aimed_at = heap.nearest(base, 0);
  const ByteRange span = map.data_range((bytes + map.size() - 1) / map.size());
  if (map.is_dense()) return check_range(base + span.low, static_cast<std::size_t>(bytes), access);
  if (check_span(base + span.low, static_cast<std::size_t>(span.size()), true, access)) return;
  map.for_each_run(bytes, [&](const ScalarRun& run) {
    check_range(base + run.offset, static_cast<std::size_t>(std::min(run.bytes(), bytes)), access);
    bytes -= run.bytes();
  });
}

}  // namespace collcheck
