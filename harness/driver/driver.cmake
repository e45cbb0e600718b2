# The program that users start. It is told where the libraries of the workers are, and links none of them.
find_package(CLI11 REQUIRED)
find_package(pugixml REQUIRED)
find_package(tomlplusplus REQUIRED)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw libelf)

# For the targets that follow. The workers do nearly all of a run's work, so a level in CXXFLAGS is taken for the
# driver alone.
function(collcheck_optimise usual_level)
  string(REGEX MATCH "-O." level "${CMAKE_CXX_FLAGS} ${usual_level}")
  add_compile_options($<$<CONFIG:>:${level}>)
endfunction()

configure_file(driver/system/build_paths.hpp.in generated/build_paths.hpp)

# From cases to findings, on any engine, so that the unit tests need not build the rest.
collcheck_optimise(-O1)
add_library(collcheck_analysis STATIC)
collcheck_sources(collcheck_analysis driver/system driver/symbols driver/generate driver/judge driver/explain
  driver/shrink driver/suppress driver/results driver/run driver/search driver/causes)
target_include_directories(collcheck_analysis PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(collcheck_analysis PUBLIC collcheck_common Threads::Threads PkgConfig::libdw
  PRIVATE PkgConfig::capstone)

# The rest runs once, or waits for the workers.
collcheck_optimise(-O0)
add_library(collcheck_driver STATIC)
collcheck_sources(collcheck_driver driver/engine driver/real_mpi driver/project driver/catalog driver/init
  driver/paths driver/report driver/export)
target_link_libraries(collcheck_driver PUBLIC collcheck_analysis
  PRIVATE nlohmann_json::nlohmann_json pugixml::pugixml tomlplusplus::tomlplusplus)

add_library(collcheck_cli STATIC)
collcheck_sources(collcheck_cli driver/cli)
target_link_libraries(collcheck_cli PRIVATE collcheck_driver CLI11::CLI11)

# The linker keeps the first copy of each template, so the optimised objects come first.
add_executable(collcheck $<TARGET_OBJECTS:collcheck_common> $<TARGET_OBJECTS:collcheck_analysis>)
target_link_libraries(collcheck PRIVATE collcheck_cli)
if(NOT COLLCHECK_DRIVER_ALONE)
  add_dependencies(collcheck ${workers})
endif()
