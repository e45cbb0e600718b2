// What every MPI call of loaded code goes through: its site is noted, its handles are checked and counted, and a
// failure may be injected. The files named loaded_*.cpp each list the functions of one chapter of the standard.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "worker/simgrid/argument_checks.hpp"
#include "worker/simgrid/callers.hpp"
#include "worker/simgrid/debugger.hpp"
#include "worker/simgrid/failures.hpp"
#include "worker/simgrid/handles.hpp"
#include "worker/simgrid/hooks.hpp"
#include "worker/simgrid/threads.hpp"

namespace collcheck::sim {

enum Role : unsigned {
  local = 0,
  communicates = 1,      // may be failed, and is then not carried out
  completes = 2,         // may be failed, after it has been carried out
  makes = 4,             // its last parameter returns a handle or a request
  frees = 8,             // its one parameter points to a handle
  agreed = 16,           // it is collective over its communicator
  ends_in_list = 32,     // its last parameter is no single result, so the function checks it
  ignores_handles = 64,  // some are not always significant, so the function checks them
  checks_itself = 128,   // it is SimGrid's own, and returns an error for wrong arguments
  builds = communicates | agreed | makes,
};

// The running rank is in the call for as long as this lives.
class MpiCall {
 public:
  MpiCall(const char* name, const Frames& site)
      : site_(site), at_(running->site, &site_), name_(running->mpi.call, name) {
    if (is_in_own_thread) cannot_simulate("MPI calls from a second thread");
    pass_site(site);
  }

 private:
  Frames site_;
  Scoped<const Frames*> at_;
  Scoped<const char*> name_;
};

// Inside an op it is erroneous.
void check_may_communicate();

// Compares the running call with what the other ranks have called in its place: its name, and these arguments.
void agree_on_call(MPI_Comm comm, std::vector<int> arguments = {});

void note_made(MPI_Comm made);
void note_made(MPI_Datatype made);
void note_made(MPI_Op made);
void note_made(MPI_Group made);
void note_made(MPI_Info made);
void note_made(MPI_Win made);
void note_made(MPI_Errhandler made);
void note_made(MPI_Request made);

// False, with a finding, if the handle is not the running rank's to free.
bool may_free(MPI_Comm handle);
bool may_free(MPI_Datatype handle);
bool may_free(MPI_Op handle);
bool may_free(MPI_Group handle);
bool may_free(MPI_Info handle);
bool may_free(MPI_Win handle);
bool may_free(MPI_Errhandler handle);
bool may_free_own(const void* handle, const char* kind);

template <std::size_t Length>
struct CallName {
  constexpr CallName(const char (&name)[Length]) { std::copy_n(name, Length, text); }

  // Code can do nothing about a failure of such a call, so none is injected.
  [[nodiscard]] constexpr bool releases() const {
    const auto words = {"_free", "_Cancel", "_delete", "_detach", "_unlock"};
    return std::any_of(words.begin(), words.end(),
                       [&](const char* word) { return std::string_view(text).find(word) != std::string_view::npos; });
  }

  char text[Length]{};
};

template <class Last>
void check_last_argument(Last last) {
  using Pointee = std::remove_pointer_t<Last>;
  if constexpr (std::is_same_v<Last, MPI_Status*>) {
    check_status(last);
  } else if constexpr (std::is_pointer_v<Last> && std::is_scalar_v<Pointee> && !std::is_const_v<Pointee>) {
    checked_result(last);
  }
}

template <CallName Name, auto Function, unsigned Roles, class... Args>
int watched(Args... args) {
  const void* caller = __builtin_return_address(0);
  const auto last = std::get<sizeof...(Args) - 1>(std::tuple(args...));
  constexpr bool can_leak = (Roles & makes) != 0 && !std::is_same_v<decltype(last), MPI_Request* const>;
  const MpiCall call(Name.text, can_leak ? loaded_caller(caller) : Frames(caller));
  if constexpr ((Roles & ignores_handles) == 0) (check_argument(args), ...);
  if constexpr ((Roles & ends_in_list) == 0) check_last_argument(last);
  if constexpr ((Roles & communicates) != 0) check_may_communicate();
  const auto carry_out = [&] {
    if constexpr ((Roles & agreed) != 0) agree_on_call(std::get<MPI_Comm>(std::tuple(args...)));
    if constexpr ((Roles & frees) != 0) {
      if (!may_free(*last)) return int{MPI_SUCCESS};
    }
    const int code = Function(args...);
    if constexpr ((Roles & checks_itself) != 0) require_success(code);
    if constexpr ((Roles & makes) != 0) {
      if (code == MPI_SUCCESS) note_made(*last);
    }
    return code;
  };
  constexpr bool is_local = (Roles & (communicates | completes)) == 0;
  if (is_local && (Name.releases() || running->mpi.is_in_op)) return carry_out();
  return unless_failed(is_local ? Injection::Of::local_call : Injection::Of::communication, caller,
                       (Roles & completes) != 0, carry_out);
}

class CallTable {
 public:
  struct Row {
    std::string name;
    const void* replacement;
  };

  template <CallName Name, auto Function, unsigned Roles = local>
  void add() {
    const decltype(Function) wrapper = &watched<Name, Function, Roles>;
    add_unwatched(Name.text, code_address(wrapper));
  }

  void add_unwatched(const std::string& name, const void* replacement) {
    rows_.push_back({name, replacement});
    rows_.push_back({"P" + name, replacement});
  }

  [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }

 private:
  std::vector<Row> rows_;
};

void add_message_calls(CallTable& calls);
void add_request_calls(CallTable& calls);
void add_collective_calls(CallTable& calls);
void add_type_calls(CallTable& calls);
void add_packing_calls(CallTable& calls);
void add_communicator_calls(CallTable& calls);
void add_topology_calls(CallTable& calls);
void add_property_calls(CallTable& calls);
void add_window_calls(CallTable& calls);
void add_one_sided_calls(CallTable& calls);
void add_environment_calls(CallTable& calls);

}  // namespace collcheck::sim
