find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(pugixml REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw libelf)
include(simgrid/find_simgrid.cmake)

# Valgrind 3.19 cannot read Clang's DWARF 5.
add_compile_options($<$<CONFIG:Debug,RelWithDebInfo>:-gdwarf-4>)

# The sources of the given folders. Each folder compiles as one unit in a unity build, and is linted as one.
function(collcheck_sources target)
  foreach(folder IN LISTS ARGN)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    target_sources(${target} PRIVATE ${sources})
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${folder})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
endfunction()

# Shared by the driver and the workers. It knows nothing of MPI.
add_library(collcheck_core STATIC)
collcheck_sources(collcheck_core model generate reference protocol)
target_include_directories(collcheck_core PUBLIC .)
target_link_libraries(collcheck_core PUBLIC fmt::fmt PRIVATE nlohmann_json::nlohmann_json)

add_library(collcheck_worker STATIC)
collcheck_sources(collcheck_worker worker)
target_link_libraries(collcheck_worker PUBLIC collcheck_core collcheck_allocators ${CMAKE_DL_LIBS})

add_library(collcheck_simgrid_objects OBJECT)
collcheck_sources(collcheck_simgrid_objects call witness simgrid)
target_link_libraries(collcheck_simgrid_objects PUBLIC collcheck_worker collcheck_simgrid_library)
target_link_options(collcheck_simgrid_objects INTERFACE LINKER:--dynamic-list=${CMAKE_CURRENT_SOURCE_DIR}/simgrid/exports.list LINKER:-z,now)
# ASan follows frame pointers from malloc, through these, to the checked code.
set_source_files_properties(simgrid/memory.cpp simgrid/memory_hooks.cpp PROPERTIES COMPILE_OPTIONS -fno-omit-frame-pointer)

add_executable(collcheck-simgrid)
target_link_libraries(collcheck-simgrid PRIVATE collcheck_simgrid_objects)

# The same objects, with the sanitizer's runtime in place of malloc.
include(witness/find_asan.cmake)
if(TARGET collcheck_asan_runtime)
  add_executable(collcheck-simgrid-asan)
  target_link_libraries(collcheck-simgrid-asan PRIVATE collcheck_simgrid_objects collcheck_asan_runtime)
  add_dependencies(collcheck-simgrid collcheck-simgrid-asan)
endif()

include(mpi/real_workers.cmake)

# The driver's parts that run no case, so that the unit tests need not build the rest.
add_library(collcheck_analysis STATIC)
collcheck_sources(collcheck_analysis judge shrink suppress)
target_link_libraries(collcheck_analysis PUBLIC collcheck_core PRIVATE PkgConfig::libdw)

configure_file(engine/build_paths.hpp.in generated/build_paths.hpp)
add_library(collcheck_driver STATIC)
collcheck_sources(collcheck_driver engine report run search paths export)
target_include_directories(collcheck_driver PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(collcheck_driver PUBLIC collcheck_analysis Threads::Threads PRIVATE nlohmann_json::nlohmann_json pugixml::pugixml PkgConfig::libdw)

add_executable(collcheck)
collcheck_sources(collcheck cli)
target_link_libraries(collcheck PRIVATE collcheck_driver CLI11::CLI11)
add_dependencies(collcheck collcheck-simgrid ${real_workers})
