// SimGrid moves the messages of loaded code, and makes its communicators, groups and infos. Wherever else it departs
// from the standard, a file of this folder stands in for it. A call has passed the checks of worker/watch before it
// gets here.
//
// The worker exports this folder's namespace, and finds the repairs there by name: the function Comm_dup, or a pointer
// of that name, stands in for MPI_Comm_dup. Nothing else in it may be a function or variable with a capital initial.
#pragma once

#include "common/basics/ranges.hpp"
#include "worker/simgrid/polls.hpp"
#include "worker/simgrid/reporter.hpp"
#include "worker/simgrid/type_repair.hpp"
#include "worker/watch/argument_rules.hpp"

namespace collcheck::sim::repaired {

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

inline int give_text(std::string_view text, char* place, int* length) {
  *std::ranges::copy(text, checked_list(place, std::ssize(text) + 1).begin()).out = '\0';
  return give(static_cast<int>(text.size()), length);
}

inline int give_status(const MPI_Status& result, MPI_Status* status) {
  return status == MPI_STATUS_IGNORE ? MPI_SUCCESS : give(result, status);
}

// The group's members by their ranks in `comm`, which must have them all.
std::vector<int> ranks_in(MPI_Comm comm, MPI_Group group);

// Ends the requests that the running rank freed while they were active.
void complete_freed_requests();

// `handle` is one of SimGrid's requests that is never started. Each start makes an ordinary request by `start`.
void make_persistent(MPI_Request handle, std::function<MPI_Request()> start);

// That of a receive from MPI_PROC_NULL.
constexpr MPI_Status status_from_nobody{MPI_PROC_NULL, MPI_ANY_TAG, MPI_SUCCESS, 0, 0};

// For a nonblocking call that was carried out at once.
MPI_Request finished_request(const MPI_Status& status = status_from_nobody);

struct Topology;

// What a rank attaches to a communicator, a datatype or a window. SimGrid's own attributes would be shared by all
// ranks on a predefined type, and end in no fixed order.
struct Properties {
  struct Attribute {
    int key;
    void* value;
  };
  std::vector<Attribute> attributes;  // oldest first
  std::optional<std::string> name;
  MPI_Errhandler handler = MPI_ERRORS_ARE_FATAL;
  std::shared_ptr<const Topology> topology;
  int nonblocking_duplicates = 0;
};

// All of these are the running rank's.
Properties& properties_of(const void* object);

// Returns the first error of a copy callback.
int copy_attributes(const void* from, const void* to);

// Calls the delete callbacks, the newest first.
void end_properties(const void* object);
void end_properties_of_predefined_types();

void forget_properties();

// Those that communicators, datatypes and windows have alike, whose names are put together.
void add_property_repairs(Repairs& calls);

// Of loaded code, or of a library that it is linked with.
void hook_blocking_calls(Module& module);

// For the clock and the functions on addresses, which return no error code, and for sleeps.
void hook_environment(Module& copy);

}  // namespace collcheck::sim::repaired
