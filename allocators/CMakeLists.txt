add_library(collcheck_allocators STATIC arena.cpp shared.cpp tracking.cpp)
target_include_directories(collcheck_allocators PUBLIC .)
