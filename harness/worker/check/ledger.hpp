// What the checked code of one rank holds: MPI's handles, mappings and file descriptors one by one, and of these and
// its blocks how much it has from each site. The blocks themselves are the heap's to know.
#pragma once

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

const SortRow& row_of(Sort sort);

struct Resource {
  Sort sort;
  std::uintptr_t value;

  auto operator<=>(const Resource&) const = default;
};

// How much is held from each site.
class Holdings {
 public:
  // A negative size is a release. A handle counts as one byte.
  void add(Sort sort, const Frames& site, std::int64_t bytes);

  // Each site that holds more than it did then.
  void report_growth_since(const Holdings& earlier, Retention how, const Witness& witness) const;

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

  void make(Resource resource, const Witness& by, std::size_t bytes = 1);

  // False if it is not held.
  bool release(Resource resource);

  // Any part of any mapping.
  void unmap(std::uintptr_t begin, std::size_t bytes);

  [[nodiscard]] std::size_t count(Resource resource) const { return open_.count(resource); }
  [[nodiscard]] Frames where_made(Resource resource) const;
  [[nodiscard]] const Entries& open() const { return open_; }

  // The caller makes handles too, so one that is not held need not be stale. It is if its release has been noted, and
  // its value has not been handed out since.
  void note_stale(Resource resource, const Frames& freed) { stale_[resource] = freed; }
  void note_fresh(Resource resource) { stale_.erase(resource); }
  [[nodiscard]] const Frames* where_freed(Resource resource) const;

  Holdings holdings;

 private:
  void enter(Resource resource, const Entry& entry);
  Entries::iterator strike(Entries::iterator entry);

  Entries open_;
  std::map<Resource, Frames> stale_;
};

// Compares what a rank holds halfway through a case with what it holds at the end.
class GrowthWatch {
 public:
  GrowthWatch() = default;
  GrowthWatch(std::int64_t calls_a_communicator, int communicators)
      : calls_(calls_a_communicator), communicators_(communicators) {}

  void note_call(const Holdings& now);
  void note_calls_over(const Holdings& now, const Witness& witness);

 private:
  std::int64_t calls_ = 0;
  int communicators_ = 0;
  std::int64_t calls_begun_ = 0;
  int communicators_done_ = 0;
  Holdings halfway_;
};

}  // namespace collcheck
