# The programs that run checked code: one for SimGrid, the same with ASan, and one for each real MPI library.
include(worker/simgrid/find_simgrid.cmake)

add_library(collcheck_loader STATIC)
collcheck_sources(collcheck_loader worker/loader worker/tools)
target_link_libraries(collcheck_loader PUBLIC collcheck_common collcheck_allocators ${CMAKE_DL_LIBS})

include(worker/mpi/real_workers.cmake)
set(workers ${real_workers})

# The blank before a message keeps CMake from breaking its line.
if(simgrid_version)
  include(worker/simgrid/simgrid_workers.cmake)
  list(APPEND workers collcheck-simgrid)
elseif(COLLCHECK_SIMGRID)
  message(FATAL_ERROR " ${simgrid_problem}")
elseif(NOT real_workers)
  message(FATAL_ERROR " ${simgrid_problem}\n Without SimGrid, collcheck needs libmpich-dev or libopenmpi-dev.")
else()
  message(NOTICE "${simgrid_problem} This build checks on MPICH or Open MPI alone.")
endif()
