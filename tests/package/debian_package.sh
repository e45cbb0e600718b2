#!/bin/bash
# The package's collcheck runs every command with the checkout out of sight.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

command -v dpkg-shlibdeps >/dev/null || exit 77
cpack --config "$build/CPackConfig.cmake" -B "$work/package"
for dependency in clang libsimgrid-dev 'libsimgrid[0-9]' libdw libfmt; do
  expect 0 "$dependency" dpkg-deb --field package/*.deb Depends
done
dpkg-deb --extract package/*.deb root
for worker in "$build"/collcheck-simgrid*; do
  [[ -x root/usr/libexec/collcheck/${worker##*/} ]] || fail "the package lacks $worker"
done

# shellcheck disable=SC2016 # the inner shell expands them
hide=(unshare --map-root-user --mount sh -c 'mount -t tmpfs none "$0" && exec "$@"' "$checkout")
if ! "${hide[@]}" test ! -e "$checkout/colls"; then
  echo "This system allows no mount namespace, so the checkout stays in sight."
  hide=()
fi
ln -s root/usr/bin/collcheck link
collcheck() { "${hide[@]}" ./link "$@"; }

leak='simgrid/reduce/mvapich2_two_level nodes=0,1 in_place=yes'
cp root/usr/share/doc/collcheck/docs/example/leaky_reduce.c .
expect 0 'bundled/bcast/binomial.*simgrid/bcast/default' collcheck list
expect 0 '' collcheck run bundled/bcast/binomial --cases 20 --html report.html
expect 1 'leaky_reduce.c:[0-9]+' collcheck run --source leaky_reduce.c --entry reduce=leaky_reduce --cases 50
expect 0 '' collcheck paths bundled/reduce/binomial --cases 5
expect 0 '' collcheck export "$leak" -o bug.c
expect 0 MPI_Reduce cat bug.c
for tool in native asan valgrind; do
  expect 1 'leak +simgrid/reduce' collcheck replay "$leak" --tool "$tool"
done
