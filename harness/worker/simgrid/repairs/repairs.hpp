// SimGrid moves the messages of loaded code, and makes its communicators, groups and infos. Wherever else it departs
// from the standard, a file of this folder stands in for it. A call has passed the checks of worker/watch before it
// gets here.
#pragma once

#include <fmt/format.h>

#include "worker/simgrid/hooks.hpp"
#include "worker/simgrid/platform.hpp"
#include "worker/simgrid/reporter.hpp"
#include "worker/simgrid/type_repair.hpp"
#include "worker/watch/argument_rules.hpp"

namespace collcheck::sim {

using watch::checked_elements;
using watch::checked_list;
using watch::checked_result;
using watch::refuse_call;
using watch::Repairs;
using watch::require;
using watch::value_of;

inline std::byte* origin_of(const void* buffer) {
  return static_cast<std::byte*>(buffer == MPI_BOTTOM ? nullptr : const_cast<void*>(buffer));
}

inline void agree_on_call(MPI_Comm comm, std::vector<int> arguments = {}) {
  watch::agree(watch::library().facts_of_comm(comm), {.others = std::move(arguments)});
}

// For a call that has nothing left to do but give a result.
template <class T>
int give(std::type_identity_t<T> result, T* place) {
  *place = result;
  return MPI_SUCCESS;
}

// Into an array of the caller's that has `room` for that many.
template <class T>
int give_list(const std::vector<T>& items, int room, T* list) {
  require(room >= std::ssize(items), "with an array that is too short");
  std::ranges::copy(items, checked_list(list, static_cast<int>(items.size())).begin());
  return MPI_SUCCESS;
}

// As MPI_Comm_split, for the calls that build on it.
int split_communicator(MPI_Comm comm, int colour, int key, MPI_Comm* made);

// The group's members by their ranks in `comm`, which must have them all.
std::vector<int> ranks_in(MPI_Comm comm, MPI_Group group);

void add_message_repairs(Repairs& calls);
void add_request_repairs(Repairs& calls);
void add_type_repairs(Repairs& calls);
void add_communicator_repairs(Repairs& calls);
void add_property_repairs(Repairs& calls);
void add_window_repairs(Repairs& calls);
void add_one_sided_repairs(Repairs& calls);
void add_environment_repairs(Repairs& calls);

// For the clock and the functions on addresses, which return no error code, and for sleeps.
void hook_environment(Module& copy);

}  // namespace collcheck::sim
