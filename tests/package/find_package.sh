#!/bin/bash
# The example builds and passes against an installation that was moved.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

cmake --install "$build" --prefix "$work/elsewhere" >/dev/null
mv elsewhere prefix
expect 1 '^$' grep -r -E "nlohmann|fmt|pugixml|$checkout/" prefix/lib/cmake

cmake -S "$checkout/docs/example" -B example "-DCMAKE_PREFIX_PATH=$work/prefix"
cmake --build example
ctest --test-dir example --output-on-failure --no-tests=error

# The keywords that the example does not use.
mkdir -p 'keywords/my include'
cp "$checkout/docs/example/leaky_reduce.c" 'keywords/my include'
echo '#include NAME' >keywords/wrapper.c
echo 'user/reduce/leaky_reduce ranks=2' >keywords/clean.txt
cat >keywords/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.22)
project(keywords NONE)
find_package(collcheck REQUIRED)
enable_testing()
set(code SOURCES wrapper.c ENTRIES reduce=leaky_reduce INCLUDE_DIRECTORIES "my include" CFLAGS -DNAME="leaky_reduce.c")
collcheck_add_test(NAME replayed ${code} REPLAY clean.txt "user/reduce/leaky_reduce ranks=3")
collcheck_add_test(NAME pinned ${code} SET in_place=no ranks=2 CASES 7 SEED 5)
collcheck_add_test(NAME red ${code} CASES 50 ARGS --write-suppressions ${PROJECT_SOURCE_DIR}/known.txt)
collcheck_add_test(NAME known ${code} CASES 50 SUPPRESSIONS known.txt)
collcheck_add_test(NAME stock TARGETS simgrid/barrier/default CASES 5 TOOL native)
END
cmake -S keywords -B keywords/build "-DCMAKE_PREFIX_PATH=$work/prefix"
expect 8 'leak +user/reduce/leaky_reduce' ctest --test-dir keywords/build --output-on-failure -R red
expect 0 'failed out of 4' ctest --test-dir keywords/build --output-on-failure -E red

echo 'collcheck_add_test(NAME misspelt CASES 5 SOURCE wrapper.c)' >>keywords/CMakeLists.txt
expect 1 'unknown argument SOURCE' cmake keywords/build
