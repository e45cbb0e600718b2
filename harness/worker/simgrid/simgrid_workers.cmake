# Adds the workers collcheck-simgrid and collcheck-simgrid-asan.
add_library(collcheck_simgrid_objects OBJECT)
collcheck_sources(collcheck_simgrid_objects worker/call worker/watch worker/simgrid worker/simgrid/repairs
  worker/simgrid/program)
target_link_libraries(collcheck_simgrid_objects PUBLIC collcheck_checks collcheck_simgrid_library PkgConfig::capstone)
target_compile_definitions(collcheck_simgrid_objects PRIVATE COLLCHECK_OLDEST_SIMGRID="${oldest_simgrid}")
target_link_options(collcheck_simgrid_objects INTERFACE
  LINKER:--dynamic-list=${CMAKE_CURRENT_SOURCE_DIR}/worker/exports.list LINKER:-z,now
  "LINKER:--export-dynamic-symbol=_ZN9collcheck3sim8repaired*")
# ASan follows frame pointers from malloc, through the hooks, to the checked code.
target_compile_options(collcheck_simgrid_objects PRIVATE -fno-omit-frame-pointer -momit-leaf-frame-pointer)

add_executable(collcheck-simgrid)
target_link_libraries(collcheck-simgrid PRIVATE collcheck_simgrid_objects)

# The same objects, with the sanitizer's runtime in place of malloc.
include(worker/tools/find_asan.cmake)
if(TARGET collcheck_asan_runtime)
  add_executable(collcheck-simgrid-asan)
  target_link_libraries(collcheck-simgrid-asan PRIVATE collcheck_simgrid_objects collcheck_asan_runtime)
  add_dependencies(collcheck-simgrid collcheck-simgrid-asan)
endif()
