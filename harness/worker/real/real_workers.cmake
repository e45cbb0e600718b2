# Adds the worker collcheck-NAME for each real MPI library that is there, and lists them in real_workers. Sets
# NAME_mpicc, NAME_mpiexec and NAME_includes.

# So that the next build notices a library that was installed or removed.
file(GLOB installed_mpis CONFIGURE_DEPENDS /usr/bin/mpicc.* /usr/include/*/mpich/mpi.h /usr/lib/*/openmpi/include/mpi.h)

# What a real rank needs beside MPI.
add_library(collcheck_process OBJECT EXCLUDE_FROM_ALL)
collcheck_sources(collcheck_process worker/process)
target_link_libraries(collcheck_process PUBLIC collcheck_checks Threads::Threads)
target_link_options(collcheck_process INTERFACE LINKER:--dynamic-list=${CMAKE_CURRENT_SOURCE_DIR}/worker/exports.list)
# It defines malloc, so the compiler may assume nothing about that.
target_compile_options(collcheck_process PRIVATE -fno-builtin-malloc -fno-builtin-calloc -fno-builtin-free)

function(collcheck_real_worker name prefix)
  if(prefix STREQUAL "OFF")
    return()
  elseif(prefix)
    find_program(mpicc mpicc PATHS ${prefix}/bin NO_DEFAULT_PATH NO_CACHE REQUIRED)
    find_program(mpiexec mpiexec PATHS ${prefix}/bin NO_DEFAULT_PATH NO_CACHE REQUIRED)
  else()
    find_program(mpicc mpicc.${name} NO_CACHE)
    find_program(mpiexec mpiexec.${name} NO_CACHE)
  endif()
  if(NOT mpicc OR NOT mpiexec)
    return()
  endif()
  execute_process(COMMAND ${mpicc} -show OUTPUT_VARIABLE shown ERROR_QUIET)
  separate_arguments(includes UNIX_COMMAND "${shown}")
  set(libraries ${includes})
  list(FILTER includes INCLUDE REGEX "^-I")
  list(TRANSFORM includes REPLACE "^-I" "")
  list(FILTER libraries INCLUDE REGEX "^-(L|l|Wl,)")
  # Not every wrapper records where the library is.
  if(prefix)
    set(run_path ${libraries})
    list(FILTER run_path INCLUDE REGEX "^-L")
    list(TRANSFORM run_path REPLACE "^-L" "-Wl,-rpath,")
    list(APPEND libraries ${run_path})
  endif()
  # Debian has the wrappers in one package and the headers in another.
  find_path(header mpi.h PATHS ${includes} NO_DEFAULT_PATH NO_CACHE)
  if(NOT header)
    return()
  endif()

  add_library(collcheck_${name}_library INTERFACE)
  target_include_directories(collcheck_${name}_library SYSTEM INTERFACE ${includes})
  target_compile_definitions(collcheck_${name}_library INTERFACE MPICH_SKIP_MPICXX OMPI_SKIP_MPICXX)
  target_link_libraries(collcheck_${name}_library INTERFACE collcheck_checks ${libraries})

  add_library(collcheck_${name}_call OBJECT)
  collcheck_sources(collcheck_${name}_call worker/call worker/watch)
  target_link_libraries(collcheck_${name}_call PRIVATE collcheck_${name}_library)
  add_executable(collcheck-${name})
  collcheck_sources(collcheck-${name} worker/real)
  target_link_libraries(collcheck-${name} PRIVATE collcheck_${name}_call collcheck_process collcheck_${name}_library)
  # The linter reads each source once.
  set_target_properties(collcheck_${name}_call PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  if(real_workers)
    set_target_properties(collcheck-${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()

  set(real_workers ${real_workers} collcheck-${name} PARENT_SCOPE)
  set(${name}_mpicc ${mpicc} PARENT_SCOPE)
  set(${name}_mpiexec ${mpiexec} PARENT_SCOPE)
  set(${name}_includes ${includes} PARENT_SCOPE)
endfunction()

set(real_workers)
collcheck_real_worker(mpich "${COLLCHECK_MPICH}")
collcheck_real_worker(openmpi "${COLLCHECK_OPENMPI}")
