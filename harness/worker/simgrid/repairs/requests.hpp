// The standard's life of a request, for loaded code. SimGrid packs a persistent send when it is made, cannot restart
// one whose message is still under way, completes single requests in a failed MPI_Testall, and takes inactive requests
// for complete ones. So only its plain MPI_Wait, MPI_Waitany and MPI_Test are relied on, and only for ordinary
// requests.
#pragma once

#include <mpi.h>

#include <functional>

namespace collcheck::sim::repaired {

// Ends the requests that the running rank freed while they were active.
void complete_freed_requests();

// `handle` is one of SimGrid's requests that is never started. Each start makes an ordinary request by `start`.
void make_persistent(MPI_Request handle, std::function<MPI_Request()> start);

// That of a receive from MPI_PROC_NULL.
constexpr MPI_Status status_from_nobody{MPI_PROC_NULL, MPI_ANY_TAG, MPI_SUCCESS, 0, 0};

// For a nonblocking call that was carried out at once.
MPI_Request finished_request(const MPI_Status& status = status_from_nobody);

}  // namespace collcheck::sim::repaired
