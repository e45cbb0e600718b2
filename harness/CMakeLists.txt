find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw libelf)
include(simgrid/find_simgrid.cmake)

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

add_executable(collcheck-simgrid)
collcheck_sources(collcheck-simgrid call worker simgrid)
target_link_libraries(collcheck-simgrid PRIVATE collcheck_core collcheck_allocators collcheck_simgrid_library ${CMAKE_DL_LIBS})
target_link_options(collcheck-simgrid PRIVATE LINKER:--dynamic-list=${CMAKE_CURRENT_SOURCE_DIR}/simgrid/exports.list LINKER:-z,now)

configure_file(engine/build_paths.hpp.in generated/build_paths.hpp)
add_library(collcheck_driver STATIC)
collcheck_sources(collcheck_driver engine judge shrink suppress report run)
target_include_directories(collcheck_driver PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(collcheck_driver PUBLIC collcheck_core Threads::Threads PRIVATE nlohmann_json::nlohmann_json PkgConfig::libdw)

add_executable(collcheck)
collcheck_sources(collcheck cli)
target_link_libraries(collcheck PRIVATE collcheck_driver CLI11::CLI11)
add_dependencies(collcheck collcheck-simgrid)
