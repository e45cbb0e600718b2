// Windows of loaded code. All ranks live in one address space, so a one-sided call is a checked copy. SimGrid's own
// windows get derived types, locks and attributes wrong, and are not used.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <utility>

#include "worker/simgrid/state.hpp"

namespace collcheck::sim::repaired {

// One rank's memory in a window, as every rank sees it.
struct Exposed {
  Rank* rank = nullptr;
  std::byte* base = nullptr;
  MPI_Aint size = 0;
  int unit = 1;
  std::vector<ByteRange> attached;  // addresses, in a dynamic window
  bool expects_no_put = false;
  int shared_locks = 0;
  bool is_locked_exclusively = false;
  std::deque<int> queue;  // for an exclusive lock
};

struct WindowMemory {
  std::vector<Exposed> of_rank;
  std::vector<std::byte> allocated;
};

// A put or an accumulation that has not reached its target yet.
struct LateStore {
  int target;
  std::function<void()> land;
};

// One rank's handle.
struct Window {
  MPI_Comm comm = MPI_COMM_NULL;  // for its own messages
  std::shared_ptr<WindowMemory> memory;
  int flavour = 0;
  int model = MPI_WIN_UNIFIED;

  bool is_fenced = false;         // the last fence has opened an epoch
  bool has_fenced_calls = false;  // since that fence
  std::map<int, int> locks;       // their types, by target
  bool has_locked_all = false;
  std::optional<std::vector<int>> targets;  // from MPI_Win_start to MPI_Win_complete
  std::optional<std::vector<int>> origins;  // from MPI_Win_post to MPI_Win_wait
  std::vector<LateStore> late_stores;
  const std::byte* latest_address = nullptr;

  // A negative target is every one.
  void land_stores(int target) {
    for (LateStore& store : std::exchange(late_stores, {}))
      target < 0 || store.target == target ? store.land() : late_stores.push_back(std::move(store));
  }

  [[nodiscard]] Exposed& exposed(int rank) const { return memory->of_rank[rank]; }
  [[nodiscard]] Exposed& own() const { return exposed(comm->rank()); }
};

inline Window& window_of(MPI_Win handle) { return *reinterpret_cast<Window*>(handle); }

// Of the running case. None is used twice, so that a stale handle is known for one.
inline std::deque<Window> made_windows;

}  // namespace collcheck::sim::repaired
