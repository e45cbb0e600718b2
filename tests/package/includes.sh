#!/bin/bash
# The build refuses an include between the driver and a worker, and a circle of folders or of a worker's files.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

# check [FILE INCLUDE]...: in a small sound tree, with these includes added.
check() {
  rm -rf harness
  mkdir -p harness/{common/a,driver/{b,c,d},worker/e}
  touch harness/{common/a,driver/{b,c,d},worker/e}/x.hpp
  set -- driver/b/x.hpp '"driver/c/x.hpp"' driver/c/x.hpp '"driver/d/x.hpp"' worker/e/x.hpp '"common/a/x.hpp"' "$@"
  while (($# > 0)); do
    echo "#include $2" >>"harness/$1"
    shift 2
  done
  cmake "-DHARNESS=$work/harness" -P "$checkout/harness/check_includes.cmake" 2>&1 | tr -s ' \n' ' '
}

expect 0 '^$' check
expect 1 'driver/b/y.cpp includes worker/e/x.hpp' check driver/b/y.cpp '"worker/e/x.hpp"'
expect 1 'driver/b/y.cpp includes worker/e/x.hpp' check driver/b/y.cpp '"../../worker/e/x.hpp"'
expect 1 'worker/e/x.hpp includes driver/d/x.hpp' check worker/e/x.hpp '<driver/d/x.hpp>'
expect 1 'common/a/x.hpp includes driver/d/x.hpp' check common/a/x.hpp '"driver/d/x.hpp"'
expect 1 'circle.*driver/d' check driver/d/y.cpp '"driver/b/x.hpp"'
expect 1 'circle.*worker/e/y' check worker/e/y.hpp '"worker/e/x.hpp"' worker/e/x.cpp '"worker/e/y.hpp"'
