// Making windows, and their epochs.
#include "worker/simgrid/repairs/window.hpp"

#include "worker/simgrid/repairs/repairs.hpp"
#include "worker/simgrid/standard_collectives.hpp"
#include "worker/watch/allocator_hooks.hpp"

namespace collcheck::sim::repaired {

constexpr int every_target = -1;
constexpr int posted_tag = 1;
constexpr int completed_tag = 2;

std::map<int, std::shared_ptr<WindowMemory>> being_made;  // by the number of the window's communicator

// Once every rank has said how much it wants. Only the parts of a shared window must be adjacent.
void allocate_parts(WindowMemory& memory, bool are_adjacent) {
  const auto room = [&](const Exposed& part) {
    constexpr MPI_Aint alignment = alignof(std::max_align_t);
    return are_adjacent ? part.size : (part.size + alignment - 1) / alignment * alignment;
  };
  MPI_Aint total = 1;
  for (const Exposed& part : memory.of_rank) total += room(part);
  memory.allocated.assign(static_cast<std::size_t>(total), std::byte{world->c.poison});
  std::byte* next = memory.allocated.data();
  if (const auto low = reinterpret_cast<std::int64_t>(next); are_adjacent)
    world->shared_memory.push_back({low, low + total});
  for (Exposed& part : memory.of_rank) part.base = std::exchange(next, next + room(part));
}

int make_window(int flavour, void* base, MPI_Aint size, int unit, MPI_Comm comm, MPI_Win* made) {
  require(size >= 0, "with a negative size");
  require(unit > 0, "with a displacement unit that is not positive");
  Window& window = made_windows.emplace_back();
  window.flavour = flavour;
  comm->dup(&window.comm);
  std::shared_ptr<WindowMemory>& memory = being_made[window.comm->id()];
  if (!memory) memory = std::make_shared<WindowMemory>();
  window.memory = memory;
  memory->of_rank.resize(comm->size());
  window.own() = {running, origin_of(base), size, unit};
  standard_barrier(window.comm);
  const bool is_first_to_go_on = being_made.erase(window.comm->id()) > 0;
  if (is_first_to_go_on && (flavour == MPI_WIN_FLAVOR_ALLOCATE || flavour == MPI_WIN_FLAVOR_SHARED))
    allocate_parts(*window.memory, flavour == MPI_WIN_FLAVOR_SHARED);
  return give(reinterpret_cast<MPI_Win>(&window), made);
}

int Win_create(void* base, MPI_Aint size, int unit, MPI_Info /*info*/, MPI_Comm comm, MPI_Win* made) {
  return make_window(MPI_WIN_FLAVOR_CREATE, base, size, unit, comm, made);
}

int Win_create_dynamic(MPI_Info /*info*/, MPI_Comm comm, MPI_Win* made) {
  return make_window(MPI_WIN_FLAVOR_DYNAMIC, nullptr, 0, 1, comm, made);
}

template <int Flavour>
int allocate_window(MPI_Aint size, int unit, MPI_Info /*info*/, MPI_Comm comm, void* base, MPI_Win* made) {
  make_window(Flavour, nullptr, size, unit, comm, made);
  const auto node_of = [](const Rank* rank) { return world->c.nodes[rank->process]; };
  require(Flavour != MPI_WIN_FLAVOR_SHARED || node_of(window_of(*made).exposed(0).rank) == node_of(running),
          "with a communicator whose ranks are not all on one node");
  return give(window_of(*made).own().base, static_cast<void**>(base));
}

auto* Win_allocate = &allocate_window<MPI_WIN_FLAVOR_ALLOCATE>;
auto* Win_allocate_shared = &allocate_window<MPI_WIN_FLAVOR_SHARED>;

std::vector<ByteRange>& attached_to(MPI_Win handle) {
  const Window& window = window_of(handle);
  require(window.flavour == MPI_WIN_FLAVOR_DYNAMIC, "with a window that is not dynamic");
  return window.own().attached;
}

int Win_attach(MPI_Win handle, void* base, MPI_Aint size) {
  require(size >= 0, "with a negative size");
  const ByteRange range{reinterpret_cast<std::int64_t>(base), reinterpret_cast<std::int64_t>(base) + size};
  for (const ByteRange other : attached_to(handle)) require(!intersect(range, other), "with memory that is attached");
  attached_to(handle).push_back(range);
  return MPI_SUCCESS;
}

int Win_detach(MPI_Win handle, const void* base) {
  const auto starts_there = [&](ByteRange range) { return range.low == reinterpret_cast<std::int64_t>(base); };
  require(std::erase_if(attached_to(handle), starts_there) > 0, "with memory that is not attached");
  return MPI_SUCCESS;
}

int Win_shared_query(MPI_Win handle, int rank, MPI_Aint* size, int* unit, void* base) {
  const Window& window = window_of(handle);
  require(window.flavour == MPI_WIN_FLAVOR_SHARED, "with a window that is not shared");
  watch::check_peer(rank, window.comm->size());
  if (rank == MPI_PROC_NULL) {
    for (rank = 0; rank + 1 < window.comm->size() && window.exposed(rank).size == 0;) ++rank;
  }
  *size = window.exposed(rank).size;
  *unit = window.exposed(rank).unit;
  return give(window.exposed(rank).base, static_cast<void**>(base));
}

int Win_get_group(MPI_Win handle, MPI_Group* group) { return PMPI_Comm_group(window_of(handle).comm, group); }

// Completes the running rank's calls at their origin and, unless `is_local`, at their target.
void complete_calls(MPI_Win handle, int target, bool is_local = false) {
  Window& window = window_of(handle);
  const auto end_loans = [&](Rank& owner, bool is_remote) {
    owner.loans.end(*running, [&](const Use& use) {
      return use.window == value_of(handle) && use.is_remote == is_remote &&
             (target == every_target || use.target == target);
    });
  };
  end_loans(*running, false);
  if (is_local) return;
  window.land_stores(target);
  if (target != every_target) return end_loans(*window.exposed(target).rank, true);
  for (const Exposed& part : window.memory->of_rank) end_loans(*part.rank, true);
}

void require_no_epoch(const Window& window) {
  require(window.locks.empty(), "while it holds a lock");
  require(!window.targets && !window.origins, "within an epoch of MPI_Win_start or MPI_Win_post");
}

void require_calls_fenced(const Window& window) {
  require(!window.has_fenced_calls, "before a fence has completed its one-sided calls");
}

int Win_free(MPI_Win* handle) {
  Window& window = window_of(*handle);
  if (!running->was_failed()) {
    require_no_epoch(window);
    require_calls_fenced(window);
  }
  const Exposed& own = window.own();
  if (const alloc::Allocation* block = own.size > 0 ? watch::block_at(own.base) : nullptr;
      block != nullptr && !block->live && block->begin <= own.base && own.base < block->end())
    refuse_call("after the window's memory has been freed", Role::freed, block->freed);
  agree_on_call(window.comm);
  end_properties(*handle);
  standard_barrier(window.comm);
  MPI_Comm_free(&window.comm);
  const auto low = reinterpret_cast<std::int64_t>(window.memory->allocated.data());
  std::erase_if(world->shared_memory, [&](ByteRange range) { return range.low == low; });
  window.memory.reset();
  return give(MPI_WIN_NULL, handle);
}

void check_assertions(int assertions, int allowed) {
  require((assertions & ~allowed) == 0, "with an assertion that it does not take");
}

int Win_fence(int assertions, MPI_Win handle) {
  Window& window = window_of(handle);
  check_assertions(assertions, MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED);
  require_no_epoch(window);
  require((assertions & MPI_MODE_NOPRECEDE) == 0 || !window.has_fenced_calls,
          "with MPI_MODE_NOPRECEDE after one-sided calls");
  agree_on_call(window.comm, {assertions & (MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED)});
  standard_barrier(window.comm);
  complete_calls(handle, every_target);
  window.own().expects_no_put = (assertions & MPI_MODE_NOPUT) != 0;
  standard_barrier(window.comm);
  window.is_fenced = (assertions & MPI_MODE_NOSUCCEED) == 0;
  window.has_fenced_calls = false;
  return MPI_SUCCESS;
}

void notify(const std::vector<int>& ranks, int tag, MPI_Comm comm) {
  for (const int rank : ranks) smpi::Request::bsend(nullptr, 0, MPI_BYTE, rank, tag, comm);
}

void await(const std::vector<int>& ranks, int tag, MPI_Comm comm) {
  for (const int rank : ranks) smpi::Request::recv(nullptr, 0, MPI_BYTE, rank, tag, comm, MPI_STATUS_IGNORE);
}

int Win_post(MPI_Group group, int assertions, MPI_Win handle) {
  Window& window = window_of(handle);
  check_assertions(assertions, MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT);
  require(!window.origins, "a second time before MPI_Win_wait");
  window.own().expects_no_put = (assertions & MPI_MODE_NOPUT) != 0;
  notify(window.origins.emplace(ranks_in(window.comm, group)), posted_tag, window.comm);
  return MPI_SUCCESS;
}

int Win_start(MPI_Group group, int assertions, MPI_Win handle) {
  Window& window = window_of(handle);
  check_assertions(assertions, MPI_MODE_NOCHECK);
  require(!window.targets && window.locks.empty(), "within another access epoch");
  require_calls_fenced(window);
  window.is_fenced = false;
  await(window.targets.emplace(ranks_in(window.comm, group)), posted_tag, window.comm);
  return MPI_SUCCESS;
}

std::vector<int> end_epoch(std::optional<std::vector<int>>& peers, const char* otherwise) {
  if (!peers) refuse_call(otherwise);
  return *std::exchange(peers, std::nullopt);
}

int Win_complete(MPI_Win handle) {
  const std::vector<int> targets = end_epoch(window_of(handle).targets, "without MPI_Win_start");
  complete_calls(handle, every_target);
  notify(targets, completed_tag, window_of(handle).comm);
  return MPI_SUCCESS;
}

int Win_wait(MPI_Win handle) {
  await(end_epoch(window_of(handle).origins, "without MPI_Win_post"), completed_tag, window_of(handle).comm);
  return MPI_SUCCESS;
}

int Win_test(MPI_Win handle, int* flag) {
  *flag = 1;
  for (const int origin : window_of(handle).origins.value_or(std::vector<int>())) {
    if (*flag != 0) MPI_Iprobe(origin, completed_tag, window_of(handle).comm, flag, MPI_STATUS_IGNORE);
  }
  return *flag != 0 ? Win_wait(handle) : MPI_SUCCESS;
}

int Win_lock(int type, int target, int assertions, MPI_Win handle) {
  Window& window = window_of(handle);
  require(type == MPI_LOCK_SHARED || type == MPI_LOCK_EXCLUSIVE, "with an unknown type of lock");
  check_assertions(assertions, MPI_MODE_NOCHECK);
  watch::check_peer(target, window.comm->size());
  if (target == MPI_PROC_NULL) return MPI_SUCCESS;
  require(!window.targets && !window.locks.contains(target), "within another access epoch");
  require_calls_fenced(window);
  window.is_fenced = false;
  Exposed& part = window.exposed(target);
  if (type == MPI_LOCK_SHARED) {
    while (part.is_locked_exclusively) let_others_run();
    ++part.shared_locks;
  } else {
    part.queue.push_back(running->process);
    while (part.is_locked_exclusively || part.shared_locks > 0 || part.queue.front() != running->process)
      let_others_run();
    part.queue.pop_front();
    part.is_locked_exclusively = true;
  }
  window.locks[target] = type;
  return MPI_SUCCESS;
}

int Win_lock_all(int assertions, MPI_Win handle) {
  Window& window = window_of(handle);
  for (int target = 0; target < window.comm->size(); ++target) Win_lock(MPI_LOCK_SHARED, target, assertions, handle);
  window.has_locked_all = true;
  return MPI_SUCCESS;
}

void release_lock(Exposed& part, int type) {
  if (type == MPI_LOCK_SHARED) --part.shared_locks;
  if (type == MPI_LOCK_EXCLUSIVE) part.is_locked_exclusively = false;
}

// Ranks take turns, so one that polls through a window must let the others run.
int Win_sync(MPI_Win /*handle*/) {
  let_others_run();
  return MPI_SUCCESS;
}

int Win_unlock(int target, MPI_Win handle) {
  Window& window = window_of(handle);
  if (target == MPI_PROC_NULL) return MPI_SUCCESS;
  require(window.locks.contains(target) && !window.has_locked_all, "without MPI_Win_lock of that rank");
  complete_calls(handle, target);
  release_lock(window.exposed(target), window.locks.extract(target).mapped());
  return Win_sync(handle);
}

int Win_unlock_all(MPI_Win handle) {
  Window& window = window_of(handle);
  require(std::exchange(window.has_locked_all, false), "without MPI_Win_lock_all");
  complete_calls(handle, every_target);
  for (const auto& [target, type] : std::exchange(window.locks, {})) release_lock(window.exposed(target), type);
  return Win_sync(handle);
}

template <bool IsLocal>
int flush(int target, MPI_Win handle) {
  if (target == MPI_PROC_NULL) return MPI_SUCCESS;
  require(window_of(handle).locks.contains(target), "without a lock of that rank");
  complete_calls(handle, target, IsLocal);
  return Win_sync(handle);
}

template <bool IsLocal>
int flush_all(MPI_Win handle) {
  require(!window_of(handle).locks.empty(), "without a lock");
  complete_calls(handle, every_target, IsLocal);
  return Win_sync(handle);
}

auto* Win_flush = &flush<false>;
auto* Win_flush_local = &flush<true>;
auto* Win_flush_all = &flush_all<false>;
auto* Win_flush_local_all = &flush_all<true>;

}  // namespace collcheck::sim::repaired
