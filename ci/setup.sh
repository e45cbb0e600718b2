# shellcheck shell=bash
# Sourced by the scripts in ci/: installs packages and builds. It prints to standard error only, and leaves standard
# input alone.

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

program_packages=(clang libomp-dev cmake ninja-build pkg-config valgrind
  libsimgrid-dev libfmt-dev nlohmann-json3-dev libcli11-dev libpugixml-dev libdw-dev libcapstone-dev libtomlplusplus-dev)
# Ubuntu 22.04 ships the sanitizer runtimes with Clang itself.
grep -qsx 'UBUNTU_CODENAME=jammy' /etc/os-release || program_packages+=(libclang-rt-dev)
# Exported programs are built by smpicc, which takes GCC, and use its ASan runtime.
test_packages=(gcc g++ gfortran make libgtest-dev libgmock-dev librapidcheck-dev git dpkg-dev file gdb python3)
# Ubuntu has Chromium only as a snap.
browser_packages=()
grep -qs '^UBUNTU_CODENAME=' /etc/os-release || browser_packages+=(chromium)
# Optional: only CI, which sets COLLCHECK_REAL_MPI, installs them.
[[ -z ${COLLCHECK_REAL_MPI-} ]] || test_packages+=(libmpich-dev libopenmpi-dev)
# shellcheck disable=SC2034 # for the scripts that source this file
lint_packages=(clang-format clang-tidy shellcheck mypy)

say() { echo "collcheck: $*" >&2; }

# 3 is collcheck's own status for "nothing was checked", so a broken set-up is never taken for a finding.
give_up() {
  say "$*"
  exit 3
}
trap 'exit 130' INT

missing_packages() {
  local installed package
  installed=$(dpkg-query --show --showformat '<${db:Status-Status} ${Package}>' "$@" 2>/dev/null) || true
  for package; do
    [[ $installed == *"<installed $package>"* ]] || echo "$package"
  done
}

# locked DIRECTORY COMMAND...: one at a time in DIRECTORY.
locked() { { flock 9 && "${@:2}" 9<&-; } 9<"$1" </dev/null >&2; }

run_apt() {
  local missing apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  mapfile -t missing < <(missing_packages "$@")
  ((${#missing[@]} > 0)) || return 0
  say "installing ${missing[*]}"
  # One unreachable source of no concern to us must not stop the installation.
  "${apt[@]}" update || true
  "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" ||
    give_up "cannot install packages; as root, run: apt-get install ${missing[*]}"
}

# install_packages PACKAGE...: without dpkg it does nothing, and CMake names what is missing.
install_packages() {
  if (($# > 0)) && command -v dpkg-query >/dev/null && [[ -n $(missing_packages "$@") ]]; then
    locked "$root/ci" run_apt "$@"
  fi
}

# Not so after a failed attempt, or in a checkout that was since moved or copied.
is_configured() {
  [[ -e $1/build.ninja || -e $1/Makefile ]] && grep -qsxF "CMAKE_HOME_DIRECTORY:INTERNAL=$root" "$1/CMakeCache.txt"
}

# A directory that plain cmake has configured keeps its compiler, generator and options.
run_cmake() {
  local directory=$1 defaults=()
  shift
  if ! is_configured "$directory"; then
    rm -rf "$directory/CMakeCache.txt" "$directory/CMakeFiles"
    defaults=(-G Ninja -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++)
  fi
  cmake -S "$root" -B "$directory" "${defaults[@]}" "$@" >/dev/null
}

# configure DIRECTORY [CMAKE_OPTION...]
configure() {
  local said
  mkdir -p "$1" || give_up "cannot make $1"
  if ! said=$(locked "$1" run_cmake "$@" 2>&1); then
    give_up "$(grep -o 'SimGrid .* is too old.*' <<<"$said" || echo "cannot configure $1:"$'\n'"$said")"
  fi
  [[ -z $said ]] || echo "$said" >&2
}

# build DIRECTORY TARGET...: silent when there is nothing to do.
build() {
  locked "$1" cmake --build "$1" --target "${@:2}" --parallel "$jobs" 2>&1 |
    sed -u -E '/no work to do|Re-checking globbed|Built target/d' >&2 || give_up "the build in $1 failed"
}

# run_tests DIRECTORY [CTEST_OPTION...]: where COLLCHECK_NO_SKIPS is set, a test that skips itself fails.
run_tests() {
  install_packages "${browser_packages[@]}"
  ctest --test-dir "$1" --output-on-failure --no-tests=error --parallel "$(nproc)" --output-junit tests.xml "${@:2}" ||
    return
  [[ -n ${COLLCHECK_NO_SKIPS-} ]] || return 0
  grep -q 'skipped="0"' "$1/tests.xml" || { say "tests were skipped" && return 1; }
}
