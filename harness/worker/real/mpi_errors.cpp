#include "worker/real/mpi_errors.hpp"

#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <cstdio>
#include <string_view>

#include "common/basics/text.hpp"
#include "worker/call/mpi_error_text.hpp"
#include "worker/process/blame.hpp"
#include "worker/process/last_words.hpp"
#include "worker/process/link.hpp"
#include "worker/process/thread_state.hpp"
#include "worker/real/variables.hpp"
#include "worker/watch/argument_rules.hpp"

namespace collcheck::real {
namespace {

template <class Handle>
// NOLINTNEXTLINE(cert-dcl50-cpp, readability-non-const-parameter): MPI's signature
void on_mpi_error(Handle* /*object*/, int* code, ...) {
  // As with MPI_ERRORS_RETURN, so that the way out is checked.
  if (activity.has_injected) return;
  int error_class = 0;
  MPI_Error_class(*code, &error_class);
  // Open MPI's answer where it has no component for windows.
  if (std::is_same_v<Handle, MPI_Comm> && error_class == MPI_ERR_WIN && is_open_mpi) {
    report_refusal(unchecked("the library cannot make a window on these nodes; the simulator or MPICH can"));
    play_dead();
  }
  // The checks of a watched call say more about its arguments.
  if (watch::running_rank() != nullptr && watch::rank().site != nullptr && watch::is_argument_error(*code)) return;
  abandon_heap();
  if (may_refuse && error_class == MPI_ERR_UNSUPPORTED_OPERATION) {
    report_refusal(outside_contract("the library refuses the algorithm for these arguments"));
    play_dead();
  }
  Symptom symptom = own_symptom(Kind::error_return, "meets a fatal MPI error: " + mpi_error_text(error_class));
  // The last line of MPICH's error stack is the cause, unless the stack was cut.
  const std::string stack = mpi_error_text(*code);
  const std::size_t last = trim(stack).rfind('\n');
  if (last != std::string::npos && stack.size() + 1 < MPI_MAX_ERROR_STRING)
    symptom.details.emplace_back(trim(stack).substr(last + 1));
  die_of(std::move(symptom), Role::raised);
}

// An algorithm such as `smp` runs the same collective on a part of the ranks, where it is not meant to apply. The
// function that reads the variable and gives notice is then on the stack twice.
bool is_notice_of_inner_call() {
  const auto function_at = [](const void* address) {
    return _Unwind_FindEnclosingFunction(const_cast<void*>(address));
  };
  const alloc::Frames frames = checked_frames();
  return frames.depth > 0 && std::any_of(frames.begin() + 1, frames.end(), [&](const void* address) {
           return function_at(address) == function_at(*frames.begin());
         });
}

ssize_t on_error_output(void* /*cookie*/, const char* bytes, std::size_t size) {
  const Tracking off(false);
  const std::string_view text(bytes, size);
  if (text.starts_with("User set collective algorithm is not usable")) {
    if (!is_notice_of_inner_call()) report_refusal(outside_contract("MPICH falls back to another algorithm"));
  } else if (!text.ends_with(" cannot be applied.\n")) {
    return write(STDERR_FILENO, bytes, size);
  }
  return static_cast<ssize_t>(size);
}

}  // namespace

void report_errors_of(MPI_Comm comm) {
  static MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  if (handler == MPI_ERRHANDLER_NULL) MPI_Comm_create_errhandler(&on_mpi_error<MPI_Comm>, &handler);
  MPI_Comm_set_errhandler(comm, handler);
}

void report_errors_of_window(MPI_Win window) {
  static MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  if (handler == MPI_ERRHANDLER_NULL) MPI_Win_create_errhandler(&on_mpi_error<MPI_Win>, &handler);
  MPI_Win_set_errhandler(window, handler);
}

void listen_for_fallbacks() {
  stderr = fopencookie(nullptr, "w", {nullptr, &on_error_output, nullptr, nullptr});
  setvbuf(stderr, nullptr, _IONBF, 0);
}

}  // namespace collcheck::real
