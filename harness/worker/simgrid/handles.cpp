#include "worker/simgrid/handles.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "worker/simgrid/callers.hpp"
#include "worker/simgrid/reporter.hpp"

namespace collcheck::sim {
namespace {

struct MadeHandle {
  const char* kind;
  const Rank* rank;
  Frames site;
};

// MPI_Comm_group returns the same handle again and again, and to every rank.
std::multimap<const void*, MadeHandle> open_handles;

struct RetiredHandle {
  void* handle;
  void (*release)(void*);
  Frames site;
};
std::unordered_multimap<const void*, RetiredHandle> retired_handles;

auto find_own_handle(const void* handle) {
  const auto [first, last] = open_handles.equal_range(handle);
  const auto own =
      std::find_if(first, last, [](const auto& entry) { return world->is_stock || entry.second.rank == running; });
  return own == last ? open_handles.end() : own;
}

void keep_retired_handles(std::size_t most) {
  for (std::deque<const void*>& own = running->mpi.retired_handles; own.size() > most; own.pop_front()) {
    const RetiredHandle oldest = retired_handles.extract(own.front()).mapped();
    oldest.release(oldest.handle);
  }
}

}  // namespace

void note_handle_made(const void* handle, const char* kind) {
  open_handles.emplace(handle, MadeHandle{kind, running, running->current_site()});
}

bool note_handle_freed(const void* handle) {
  const auto own = find_own_handle(handle);
  if (own == open_handles.end()) return false;
  open_handles.erase(own);
  return true;
}

bool holds_handle(const void* handle) { return find_own_handle(handle) != open_handles.end(); }

void retire_handle(void* handle, void (*release)(void*)) {
  constexpr std::size_t most_a_rank = 64;
  retired_handles.emplace(handle, RetiredHandle{handle, release, running->current_site()});
  running->mpi.retired_handles.push_back(handle);
  keep_retired_handles(most_a_rank);
}

Frames where_made(const void* handle) {
  const auto made = open_handles.find(handle);
  return made == open_handles.end() ? Frames() : made->second.site;
}

const Frames* where_retired(const void* handle) {
  const auto found = retired_handles.find(handle);
  return found == retired_handles.end() ? nullptr : &found->second.site;
}

void release_retired_handles() { keep_retired_handles(0); }

void report_leaked_handles() {
  std::map<Stack, Symptom> by_site;
  for (const auto& [handle, made] : open_handles) {
    if (!is_judged(*made.rank)) continue;
    Symptom& symptom = by_site[to_stack(made.site)];
    if (symptom.leaked == 0) {
      symptom = make_symptom(Kind::handle_leak, made.rank, fmt::format("never frees the {} that it makes", made.kind));
      add_place(symptom, "made", made.site);
    }
    symptom.rank = std::min(symptom.rank, made.rank->rank);
    ++symptom.leaked;
  }
  for (auto& [site, symptom] : by_site) report(std::move(symptom));
}

bool has_open_handles() { return !open_handles.empty(); }

}  // namespace collcheck::sim
