// Hears the library's complaints. An MPI error is a finding, unless it only says that an algorithm does not apply.
#pragma once

#include <mpi.h>

namespace collcheck::real {

// Open MPI's answer when an algorithm for two ranks is forced on more.
inline bool may_refuse = false;

// Also of those that are made from it.
void report_errors_of(MPI_Comm comm);
void report_errors_of_window(MPI_Win window);

// MPICH says on standard error that it cannot apply a forced algorithm. This makes such a case unsupported.
void listen_for_fallbacks();

}  // namespace collcheck::real
