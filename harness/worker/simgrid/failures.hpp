// The failures that a case injects, and the places at which another case could.
#pragma once

#include "worker/simgrid/state.hpp"

namespace collcheck::sim {

// Counts an attempt of the running rank. `caller` is the return address of an MPI call.
bool is_to_fail(Injection::Of of, const void* caller = nullptr);

// Makes an MPI call, unless it is to fail. One that completes requests is made all the same.
template <class Call>
int unless_failed(Injection::Of of, const void* caller, bool completes, const Call& call) {
  const FailedCall mode = world->options.failed_call;
  if (!is_to_fail(of, caller)) return call();
  const int code = completes || mode != FailedCall::fails ? call() : MPI_SUCCESS;
  return mode == FailedCall::works ? code : MPI_ERR_OTHER;
}

}  // namespace collcheck::sim
