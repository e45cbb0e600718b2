// What the checked code of one rank holds: MPI's handles, mappings and file descriptors one by one, and of these and
// its blocks how much it has from each site. The blocks themselves are the heap's to know.
#pragma once

#include <fmt/core.h>

#include <array>
#include <cstdint>
#include <map>
#include <unordered_map>

#include "worker/check/witness.hpp"

namespace collcheck {

enum class Sort {
  communicator,
  datatype,
  op,
  group,
  info,
  window,
  error_handler,
  key_value,
  request,
  message,
  mapping,
  descriptor,
  block
};

struct SortRow {
  const char* name;
  const char* with_article;
  Kind leak;
};

inline const SortRow& row_of(Sort sort) {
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

struct Resource {
  Sort sort;
  std::uintptr_t value;

  auto operator<=>(const Resource&) const = default;
};

// How much is held from each site.
class Holdings {
 public:
  // A negative size is a release. A handle counts as one byte.
  void add(Sort sort, const Frames& site, std::int64_t bytes) {
    std::uint64_t hash = 0;
    for (const void* address : site) hash = hash * 0x9E3779B97F4A7C15 + reinterpret_cast<std::uintptr_t>(address);
    by_site_.try_emplace(hash, Holding{sort, site, 0}).first->second.bytes += bytes;
  }

  // Each site that holds more than it did then.
  void report_growth_since(const Holdings& earlier, Retention how, const Witness& witness) const {
    for (const auto& [hash, now] : by_site_) {
      const auto then = earlier.by_site_.find(hash);
      const std::int64_t gain = now.bytes - (then == earlier.by_site_.end() ? 0 : then->second.bytes);
      if (gain <= 0) continue;
      const bool is_block = now.sort == Sort::block;
      Symptom symptom =
          witness.symptom(row_of(now.sort).leak, fmt::format("holds ever more {}s", row_of(now.sort).name),
                          is_block ? Role::allocated : Role::made, now.site);
      symptom.leaked = 1;
      symptom.leaked_bytes = gain;
      symptom.retention = how;
      witness.reporter->report(std::move(symptom));
    }
  }

 private:
  struct Holding {
    Sort sort;
    Frames site;
    std::int64_t bytes;
  };

  std::unordered_map<std::uint64_t, Holding> by_site_;
};

class Ledger {
 public:
  struct Entry {
    Frames site;
    int rank;
    std::size_t bytes;
  };
  // A library may return one handle again and again, as for a group.
  using Entries = std::multimap<Resource, Entry>;

  void make(Resource resource, const Witness& by, std::size_t bytes = 1) {
    note_fresh(resource);
    enter(resource, {by.current_site(), by.rank, bytes});
  }

  // False if it is not held.
  bool release(Resource resource) {
    const auto oldest = open_.lower_bound(resource);
    if (oldest == open_.end() || oldest->first != resource) return false;
    strike(oldest);
    return true;
  }

  // Any part of any mapping.
  void unmap(std::uintptr_t begin, std::size_t bytes) {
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

  [[nodiscard]] std::size_t count(Resource resource) const { return open_.count(resource); }

  [[nodiscard]] Frames where_made(Resource resource) const {
    const auto made = open_.find(resource);
    return made == open_.end() ? Frames() : made->second.site;
  }

  [[nodiscard]] const Entries& open() const { return open_; }

  // The caller makes handles too, so one that is not held need not be stale. It is if its release has been noted, and
  // its value has not been handed out since.
  void note_stale(Resource resource, const Frames& freed) { stale_[resource] = freed; }
  void note_fresh(Resource resource) { stale_.erase(resource); }

  [[nodiscard]] const Frames* where_freed(Resource resource) const {
    const auto freed = stale_.find(resource);
    return freed == stale_.end() ? nullptr : &freed->second;
  }

  Holdings holdings;

 private:
  void enter(Resource resource, const Entry& entry) {
    open_.emplace(resource, entry);
    holdings.add(resource.sort, entry.site, static_cast<std::int64_t>(entry.bytes));
  }

  Entries::iterator strike(Entries::iterator entry) {
    holdings.add(entry->first.sort, entry->second.site, -static_cast<std::int64_t>(entry->second.bytes));
    return open_.erase(entry);
  }

  Entries open_;
  std::map<Resource, Frames> stale_;
};

// Compares what a rank holds halfway through a case with what it holds at the end.
class GrowthWatch {
 public:
  GrowthWatch() = default;
  GrowthWatch(std::int64_t calls_a_communicator, int communicators)
      : calls_(calls_a_communicator), communicators_(communicators) {}

  // Calls are compared on the first communicator alone.
  void note_call(const Holdings& now) {
    if (calls_begun_++ == calls_ / 2 && calls_ > 1) halfway_ = now;
  }

  void note_calls_over(const Holdings& now, const Witness& witness) {
    if (++communicators_done_ == 1 && calls_ > 1 && calls_begun_ == calls_)
      now.report_growth_since(halfway_, Retention::more_after_calls, witness);
    if (communicators_done_ == communicators_ / 2) halfway_ = now;
    if (communicators_done_ == communicators_ && communicators_ > 1)
      now.report_growth_since(halfway_, Retention::more_after_communicators, witness);
  }

 private:
  std::int64_t calls_ = 0;
  int communicators_ = 0;
  std::int64_t calls_begun_ = 0;
  int communicators_done_ = 0;
  Holdings halfway_;
};

}  // namespace collcheck
