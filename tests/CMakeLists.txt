find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)
find_package(GTest QUIET)
find_package(rapidcheck QUIET)
if(NOT TARGET GTest::gmock_main OR NOT rapidcheck_FOUND)
  message(STATUS "No tests: they need libgtest-dev, libgmock-dev and librapidcheck-dev")
  return()
endif()
if(NOT TARGET collcheck-simgrid)
  message(STATUS "No tests: they need SimGrid")
  return()
endif()
include(GoogleTest)

# Optimising the tests would take longer than it saves.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O0>)

# Of the parts that know nothing of MPI.
add_executable(unit_tests)
collcheck_sources(unit_tests unit)
target_link_libraries(unit_tests PRIVATE collcheck_analysis collcheck_checks rapidcheck GTest::gmock_main)

# Of the program, as a user runs it.
add_executable(system_tests)
collcheck_sources(system_tests support system)
target_include_directories(system_tests PRIVATE .)
target_include_directories(unit_tests PRIVATE .)
target_compile_definitions(system_tests PRIVATE COLLCHECK_PROGRAM="$<TARGET_FILE:collcheck>")
target_link_libraries(system_tests PRIVATE collcheck_driver nlohmann_json::nlohmann_json pugixml::pugixml GTest::gmock_main)
add_dependencies(system_tests collcheck)

gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit)
gtest_discover_tests(system_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS system TIMEOUT 600)

# collcheck compiles these itself when it runs. They are built here for the compiler's warnings and for clang-tidy.
file(GLOB_RECURSE checked_sources CONFIGURE_DEPENDS ../colls/*.c ../docs/example/*.c)
add_library(checked_code OBJECT ${checked_sources})
target_include_directories(checked_code PRIVATE ../colls)
target_link_libraries(checked_code PUBLIC collcheck::tmp_buffer collcheck_simgrid_library)
target_compile_definitions(checked_code PUBLIC COLLCHECK_TRACKING)

# For clang-tidy alone. The files in data/faulty are wrong on purpose.
file(GLOB user_sources CONFIGURE_DEPENDS ../docs/*.c data/correct/*.c data/correct/*.cpp data/project/src/*)
add_library(user_code OBJECT EXCLUDE_FROM_ALL ${user_sources})
set_target_properties(user_code PROPERTIES UNITY_BUILD OFF)
target_include_directories(user_code PRIVATE data/project/include)
target_link_libraries(user_code PRIVATE checked_code)

add_subdirectory(package)
