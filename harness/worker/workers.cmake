# The programs that run checked code: one for SimGrid, the same with ASan, and one for each real MPI library.
include(worker/simgrid/find_simgrid.cmake)

# What needs no MPI.
add_library(collcheck_checks STATIC)
collcheck_sources(collcheck_checks worker/check worker/loader worker/tools)
target_link_libraries(collcheck_checks PUBLIC collcheck_common collcheck_allocators ${CMAKE_DL_LIBS})
# ASan follows frame pointers from malloc, through the hooks, to the checked code.
target_compile_options(collcheck_checks PRIVATE -fno-omit-frame-pointer)

include(worker/real/real_workers.cmake)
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
