// Plain collectives stand in for the library's when a failed case of loaded code is run again. If the failure goes
// away, it was the library's.
#pragma once

#include "worker/watch/collective_call.hpp"

namespace collcheck::real {

// Where the caller of the target wants its request.
inline const MPI_Request* callers_request = nullptr;
// The functions that were stood in for in this case.
inline std::set<std::string> replaced_functions;

// False if the library's own is to be called.
bool stand_in_plainly(Operation operation, const watch::CollectiveCall& call, MPI_Request* request);
int reduce_local_or_plainly(const void* in, void* in_out, int count, MPI_Datatype type, MPI_Op op);

}  // namespace collcheck::real
