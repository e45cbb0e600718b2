// Makes an MPI error a finding.
#pragma once

#include <mpi.h>

namespace collcheck::real {

// Open MPI's answer when an algorithm for two ranks is forced on more.
inline bool may_refuse = false;

// Also of those that are made from it.
void report_errors_of(MPI_Comm comm);
void report_errors_of_window(MPI_Win window);

}  // namespace collcheck::real
