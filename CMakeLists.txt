cmake_minimum_required(VERSION 3.22)
project(collcheck VERSION 0.1.0 LANGUAGES C CXX)

option(COLLCHECK_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(COLLCHECK_WERROR "Treat compiler warnings as errors" OFF)
set(COLLCHECK_SIMGRID "" CACHE PATH "A SimGrid build tree or installation to use instead of the system's")

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  message(FATAL_ERROR "collcheck reads and redirects x86-64 ELF code, so it needs Linux on x86-64.")
endif()
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The worker must refer to SimGrid's variables where they are, not to copies of its own.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_compile_options(-fPIC -Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${COLLCHECK_WERROR}>:-Werror>)

add_subdirectory(allocators)
add_subdirectory(harness)
if(COLLCHECK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
