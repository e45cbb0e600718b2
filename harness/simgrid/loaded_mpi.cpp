#include "simgrid/loaded_mpi.hpp"

#include <fmt/core.h>

#include <tuple>

#include "simgrid/callers.hpp"
#include "simgrid/handles.hpp"
#include "simgrid/hooks.hpp"
#include "simgrid/mpi_repairs.hpp"
#include "simgrid/reporter.hpp"
#include "simgrid/standard_collectives.hpp"

namespace collcheck::sim {
namespace {

enum Role : unsigned {
  local = 0,
  communicates = 1,  // may be failed, and is then not carried out
  completes = 2,     // may be failed, after it has been carried out
  makes = 4,         // its last parameter returns a handle
  frees = 8,
};

const char* kind_of(MPI_Comm /*handle*/) { return "communicator"; }
const char* kind_of(MPI_Datatype /*handle*/) { return "datatype"; }
const char* kind_of(MPI_Group /*handle*/) { return "group"; }
const char* kind_of(MPI_Op /*handle*/) { return "op"; }

// Once a rank has been failed, it only cleans up.
bool is_to_fail() {
  Rank& rank = *running;
  if (rank.algorithm_depth == 0 || rank.allocations.has_failed() || !rank.communications.next_fails()) return false;
  world->gave_up = true;
  return true;
}

template <class Handle>
bool may_free(Handle handle) {
  if (note_handle_freed(handle)) return true;
  // SimGrid reports null and predefined handles itself. Groups and types also come from calls that are not watched.
  if (!std::is_same_v<Handle, MPI_Comm> || handle == nullptr) return true;
  Symptom symptom =
      make_symptom(Kind::invalid_free, running, "frees a communicator that it did not make, or has freed before");
  add_place(symptom, "freed", running->current_site());
  report(symptom);
  return false;
}

template <auto Function, unsigned Roles, class... Args>
int watched(Args... args) {
  const void* caller = __builtin_return_address(0);
  const Frames site = (Roles & makes) != 0 ? loaded_caller(caller) : Frames(caller);
  const Scoped at(running->site, &site);
  if ((Roles & communicates) != 0 && is_to_fail()) return MPI_ERR_OTHER;
  if constexpr ((Roles & frees) != 0) {
    if (!may_free(*std::get<0>(std::tuple(args...)))) return MPI_SUCCESS;
  }
  const int code = Function(args...);
  if constexpr ((Roles & makes) != 0) {
    const auto made = *std::get<sizeof...(Args) - 1>(std::tuple(args...));
    if (code == MPI_SUCCESS && made != nullptr && static_cast<const void*>(made) != MPI_GROUP_EMPTY)
      note_handle_made(made, kind_of(made));
  }
  return (Roles & completes) != 0 && is_to_fail() ? MPI_ERR_OTHER : code;
}

int on_nonblocking(const Collective& collective, const Arguments& arguments, const void* caller, MPI_Request* request) {
  const Frames site(caller);
  const Scoped at(running->site, &site);
  if (is_to_fail()) return MPI_ERR_OTHER;
  const bool has_bad_root =
      arguments.comm != MPI_COMM_NULL && (arguments.root < 0 || arguments.root >= arguments.comm->size());
  if (arguments.comm == MPI_COMM_NULL || has_bad_root || arguments.count < 0) {
    const char* what = has_bad_root          ? "a root outside the communicator"
                       : arguments.count < 0 ? "a negative count"
                                             : "MPI_COMM_NULL";
    Symptom symptom = make_symptom(Kind::error_return, running,
                                   fmt::format("calls {} with {}", Operation{&collective}.mpi_name(), what));
    add_place(symptom, "called", site);
    report(symptom);
    end_process();
  }
  return standard_collective(collective, arguments, request);
}

int on_blocking(const Collective& collective, const Arguments& arguments, const void* caller) {
  return on_nonblocking(collective, arguments, caller, nullptr);
}

void redirect_mpi(Module& copy, const std::string& name, const void* replacement) {
  copy.redirect(name, replacement);
  copy.redirect("P" + name, replacement);
}

template <auto Function, unsigned Roles>
void watch(Module& copy, const std::string& name) {
  const decltype(Function) wrapper = &watched<Function, Roles>;
  redirect_mpi(copy, name, code_address(wrapper));
}

#define WATCH(name, roles) watch<&(name), roles>(copy, #name)
#define REPAIR(name, replacement, roles) watch<&repaired::replacement, roles>(copy, #name)

void watch_messages(Module& copy) {
  WATCH(MPI_Send, communicates);
  WATCH(MPI_Ssend, communicates);
  WATCH(MPI_Bsend, communicates);
  WATCH(MPI_Rsend, communicates);
  WATCH(MPI_Recv, communicates);
  WATCH(MPI_Isend, communicates);
  WATCH(MPI_Issend, communicates);
  WATCH(MPI_Ibsend, communicates);
  WATCH(MPI_Irsend, communicates);
  WATCH(MPI_Irecv, communicates);
  WATCH(MPI_Send_init, communicates);
  WATCH(MPI_Ssend_init, communicates);
  WATCH(MPI_Recv_init, communicates);
  WATCH(MPI_Start, communicates);
  WATCH(MPI_Startall, communicates);
  WATCH(MPI_Probe, communicates);
  WATCH(MPI_Iprobe, communicates);
  WATCH(MPI_Wait, completes);
  WATCH(MPI_Waitall, completes);
  WATCH(MPI_Waitany, completes);
  WATCH(MPI_Waitsome, completes);
  WATCH(MPI_Test, completes);
  WATCH(MPI_Testall, completes);
  WATCH(MPI_Testsome, completes);
  WATCH(MPI_Put, communicates);
  WATCH(MPI_Get, communicates);
  WATCH(MPI_Accumulate, communicates);
  WATCH(MPI_Win_fence, local);
  WATCH(MPI_Reduce_local, local);
  WATCH(MPI_Pack, local);
  WATCH(MPI_Unpack, local);
  REPAIR(MPI_Testany, testany, completes);
  REPAIR(MPI_Sendrecv, sendrecv, communicates);
  REPAIR(MPI_Sendrecv_replace, sendrecv_replace, communicates);
  REPAIR(MPI_Mprobe, mprobe, communicates);
  REPAIR(MPI_Improbe, improbe, communicates);
  REPAIR(MPI_Mrecv, mrecv, completes);
  REPAIR(MPI_Request_free, request_free, local);
  REPAIR(MPI_Get_elements, get_elements, local);
}

void watch_handles(Module& copy) {
  WATCH(MPI_Comm_dup, communicates | makes);
  WATCH(MPI_Comm_dup_with_info, communicates | makes);
  WATCH(MPI_Comm_split, communicates | makes);
  WATCH(MPI_Comm_create, communicates | makes);
  WATCH(MPI_Comm_create_group, communicates | makes);
  WATCH(MPI_Cart_create, communicates | makes);
  WATCH(MPI_Cart_sub, communicates | makes);
  REPAIR(MPI_Comm_split_type, comm_split_type, communicates | makes);
  WATCH(MPI_Comm_free, frees);

  WATCH(MPI_Comm_group, makes);
  WATCH(MPI_Group_incl, makes);
  WATCH(MPI_Group_excl, makes);
  WATCH(MPI_Group_range_incl, makes);
  WATCH(MPI_Group_range_excl, makes);
  WATCH(MPI_Group_union, makes);
  WATCH(MPI_Group_intersection, makes);
  WATCH(MPI_Group_difference, makes);
  WATCH(MPI_Group_free, frees);

  WATCH(MPI_Op_create, makes);
  WATCH(MPI_Op_free, frees);

  WATCH(MPI_Type_contiguous, makes);
  WATCH(MPI_Type_vector, makes);
  WATCH(MPI_Type_create_hvector, makes);
  WATCH(MPI_Type_indexed, makes);
  WATCH(MPI_Type_create_hindexed, makes);
  WATCH(MPI_Type_create_struct, makes);
  WATCH(MPI_Type_create_resized, makes);
  WATCH(MPI_Type_dup, makes);
  REPAIR(MPI_Type_create_indexed_block, type_create_indexed_block, makes);
  REPAIR(MPI_Type_create_hindexed_block, type_create_hindexed_block, makes);
  REPAIR(MPI_Type_create_subarray, type_create_subarray, makes);
  REPAIR(MPI_Type_get_true_extent, type_get_true_extent, local);
  REPAIR(MPI_Type_get_true_extent_x, type_get_true_extent_x, local);
  WATCH(MPI_Type_free, frees);
}

#undef WATCH
#undef REPAIR

}  // namespace

void hook_mpi_of_loaded_code(Module& copy) {
  watch_messages(copy);
  watch_handles(copy);
  for (const Collective& collective : collectives) {
    redirect_mpi(copy, Operation{&collective}.mpi_name(), collective_entry<&on_blocking>(collective));
    redirect_mpi(copy, Operation{&collective, Form::nonblocking}.mpi_name(),
                 collective_entry<&on_nonblocking, MPI_Request*>(collective));
  }
}

}  // namespace collcheck::sim
