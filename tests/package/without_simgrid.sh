#!/bin/bash
# Configures only: a build would repeat the whole of this one.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

[[ -e $build/collcheck-mpich ]] || exit 77
configure() { cmake -S "$checkout" -B build -G Ninja "$@"; }
too_old='SimGrid 3.30 is too old: the oldest version that works is 3.32.'
mkdir -p old/{lib,include/simgrid,include/smpi} project
touch old/lib/libsimgrid.so old/include/smpi/smpi.h
printf '#define SIMGRID_VERSION_%s\n' 'MAJOR 3' 'MINOR 30' 'PATCH 0' >old/include/simgrid/version.h

expect 0 'MPICH or Open MPI alone' configure -DCOLLCHECK_SIMGRID=OFF
ninja -C build -t commands >planned
expect 0 '-o collcheck-mpich' cat planned
expect 1 '^$' grep -E 'worker/simgrid|libsimgrid|collcheck-simgrid' planned
expect 0 '"clang, libmpich-dev' grep PACKAGE_DEPENDS build/CPackConfig.cmake

expect 1 "$too_old" configure "-DCOLLCHECK_SIMGRID=$work/old"
expect 1 'install libsimgrid-dev' configure "-DCOLLCHECK_SIMGRID=$work/project"
expect 0 "$too_old This build checks on MPICH" configure -DCOLLCHECK_SIMGRID= "-DCMAKE_PREFIX_PATH=$work/old"
expect 1 "$too_old.*needs libmpich-dev" configure -DCOLLCHECK_MPICH=OFF -DCOLLCHECK_OPENMPI=OFF

cp -r "$checkout"/{CMakeLists.txt,allocators,ci,harness} project
printf '#!/bin/bash\nprintf "<installed %%s>" "$@"\n' >dpkg-query
chmod +x dpkg-query
PATH=$work:$PATH expect 3 "^collcheck: $too_old\$" project/ci/collcheck --simgrid old list
