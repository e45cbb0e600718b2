#include "worker/check/ledger.hpp"

#include <fmt/core.h>

namespace collcheck {

const SortRow& row_of(Sort sort) {
  using enum Kind;
  // In the order of Sort.
  static constexpr auto rows = std::to_array<SortRow>({
      {"communicator", "a communicator", handle_leak},
      {"datatype", "a datatype", handle_leak},
      {"op", "an op", handle_leak},
      {"group", "a group", handle_leak},
      {"info", "an info", handle_leak},
      {"window", "a window", handle_leak},
      {"error handler", "an error handler", handle_leak},
      {"key value", "a key value", handle_leak},
      {"request", "a request", handle_leak},
      {"message", "a message", handle_leak},
      {"mapping", "a mapping", leak},
      {"file descriptor", "a file descriptor", leak},
      {"block", "a block", leak},
  });
  return rows.at(static_cast<std::size_t>(sort));
}

void Holdings::add(Sort sort, const Frames& site, std::int64_t bytes) {
  std::uint64_t hash = 0;
  for (const void* address : site) hash = hash * 0x9E3779B97F4A7C15 + reinterpret_cast<std::uintptr_t>(address);
  by_site_.try_emplace(hash, Holding{sort, site, 0}).first->second.bytes += bytes;
}

void Holdings::report_growth_since(const Holdings& earlier, Retention how, const Witness& witness) const {
  for (const auto& [hash, now] : by_site_) {
    const auto then = earlier.by_site_.find(hash);
    const std::int64_t gain = now.bytes - (then == earlier.by_site_.end() ? 0 : then->second.bytes);
    if (gain <= 0) continue;
    const bool is_block = now.sort == Sort::block;
    Symptom symptom = witness.symptom(row_of(now.sort).leak, fmt::format("holds ever more {}s", row_of(now.sort).name),
                                      is_block ? Role::allocated : Role::made, now.site);
    symptom.leaked = 1;
    symptom.leaked_bytes = gain;
    symptom.retention = how;
    witness.reporter->report(std::move(symptom));
  }
}

void Ledger::enter(Resource resource, const Entry& entry) {
  open_.emplace(resource, entry);
  holdings.add(resource.sort, entry.site, static_cast<std::int64_t>(entry.bytes));
}

Ledger::Entries::iterator Ledger::strike(Entries::iterator entry) {
  holdings.add(entry->first.sort, entry->second.site, -static_cast<std::int64_t>(entry->second.bytes));
  return open_.erase(entry);
}

void Ledger::make(Resource resource, const Witness& by, std::size_t bytes) {
  note_fresh(resource);
  enter(resource, {by.current_site(), by.rank, bytes});
}

bool Ledger::release(Resource resource) {
  const auto oldest = open_.lower_bound(resource);
  if (oldest == open_.end() || oldest->first != resource) return false;
  strike(oldest);
  return true;
}

void Ledger::unmap(std::uintptr_t begin, std::size_t bytes) {
  const std::uintptr_t end = begin + bytes;
  auto entry = open_.lower_bound({Sort::mapping, begin});
  if (entry != open_.begin() && std::prev(entry)->first.sort == Sort::mapping) --entry;
  while (entry != open_.end() && entry->first < Resource{Sort::mapping, end}) {
    const std::uintptr_t low = entry->first.value;
    const Entry whole = entry->second;
    if (low + whole.bytes <= begin) {
      ++entry;
      continue;
    }
    entry = strike(entry);
    if (low < begin) enter({Sort::mapping, low}, {whole.site, whole.rank, begin - low});
    if (low + whole.bytes > end) enter({Sort::mapping, end}, {whole.site, whole.rank, low + whole.bytes - end});
  }
}

Frames Ledger::where_made(Resource resource) const {
  const auto made = open_.find(resource);
  return made == open_.end() ? Frames() : made->second.site;
}

const Frames* Ledger::where_freed(Resource resource) const {
  const auto freed = stale_.find(resource);
  return freed == stale_.end() ? nullptr : &freed->second;
}

// Calls are compared on the first communicator alone.
void GrowthWatch::note_call(const Holdings& now) {
  if (calls_begun_++ == calls_ / 2 && calls_ > 1) halfway_ = now;
}

void GrowthWatch::note_calls_over(const Holdings& now, const Witness& witness) {
  if (++communicators_done_ == 1 && calls_ > 1 && calls_begun_ == calls_)
    now.report_growth_since(halfway_, Retention::more_after_calls, witness);
  if (communicators_done_ == communicators_ / 2) halfway_ = now;
  if (communicators_done_ == communicators_ && communicators_ > 1)
    now.report_growth_since(halfway_, Retention::more_after_communicators, witness);
}

}  // namespace collcheck
