# What every script shares: paths, messages, the build folder's lock and its CMake cache.

# A failure of the script itself must not look like kerf's status 1, "findings".
set -Eeuo pipefail
trap 'exit 2' ERR

root=$(readlink -f "${BASH_SOURCE[0]%/*}/../..")
build=$root/build

say() { printf 'kerf: %s\n' "$*" >&2; }

die() {
  say "$@"
  exit 2
}

have() { command -v "$1" >/dev/null; }

# nproc would otherwise answer with the OpenMP settings.
cores() { env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT nproc; }

# Prints the value of an entry in the CMake cache, or nothing.
cached() {
  [[ ! -f $build/CMakeCache.txt ]] || sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"
}

lock_build() {
  { mkdir -p "$build" && exec 9>>"$build/.lock"; } 2>/dev/null ||
    die "cannot write to $build; fix its permissions, or use a checkout of your own"
  have flock || return 0
  flock --nonblock 9 && return
  say "waiting for another build in $build"
  flock 9
}

unlock_build() {
  # Closing alone would leave the lock with any daemon that the build started, such as sccache.
  if have flock; then flock --unlock 9; fi
  exec 9>&-
}
