cmake_minimum_required(VERSION 3.22)
project(example LANGUAGES C CXX)

set(COLLCHECK_URL "" CACHE STRING "A git URL to build collcheck from, instead of using an installed one")
set(COLLCHECK_TAG main CACHE STRING "The branch, tag or commit to take from there")
if(COLLCHECK_URL)
  include(FetchContent)
  FetchContent_Declare(collcheck GIT_REPOSITORY ${COLLCHECK_URL} GIT_TAG ${COLLCHECK_TAG})
  FetchContent_MakeAvailable(collcheck)
else()
  find_package(collcheck 0.1 REQUIRED)
endif()
enable_testing()

collcheck_add_test(NAME chain_reduce SOURCES chain_reduce.c ENTRIES reduce=chain_reduce CASES 200)

# Shows what a finding looks like: ctest -V -R leaky_reduce
collcheck_add_test(NAME leaky_reduce SOURCES leaky_reduce.c ENTRIES reduce=leaky_reduce CASES 200)
set_tests_properties(leaky_reduce PROPERTIES PASS_REGULAR_EXPRESSION "leak +user/reduce/leaky_reduce")

find_package(GTest REQUIRED)
add_executable(reduce_test reduce_test.cpp)
target_link_libraries(reduce_test PRIVATE collcheck::api GTest::gtest_main)
add_test(NAME reduce_test COMMAND reduce_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
