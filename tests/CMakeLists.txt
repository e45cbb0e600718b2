find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# Of the parts that know nothing of MPI.
add_executable(unit_tests)
collcheck_sources(unit_tests unit)
target_link_libraries(unit_tests PRIVATE collcheck_driver collcheck_allocators rapidcheck GTest::gmock_main)

# Of the program, as a user runs it.
add_executable(system_tests)
collcheck_sources(system_tests support system)
target_include_directories(system_tests PRIVATE .)
target_compile_definitions(system_tests PRIVATE COLLCHECK_PROGRAM="$<TARGET_FILE:collcheck>")
target_link_libraries(system_tests PRIVATE collcheck_driver nlohmann_json::nlohmann_json pugixml::pugixml GTest::gmock_main)
add_dependencies(system_tests collcheck)

gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit)
gtest_discover_tests(system_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS system TIMEOUT 600)
