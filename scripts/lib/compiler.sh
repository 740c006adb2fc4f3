# Chooses the compiler, and checks for the libFuzzer runtime that goes with it.

source "${BASH_SOURCE[0]%/*}/missing.sh"

# The version that CI builds and lints with. A newer one may warn about more.
preferred_clang=19
# Older ones cannot compile libstdc++'s std::views.
oldest_clang=16

# Reads version numbers. Prints the preferred one if it is among them, otherwise the newest.
best_version() {
  local version best=
  while read -r version; do
    if [[ $best != "$preferred_clang" ]] && ((version == preferred_clang || version > best)); then
      best=$version
    fi
  done
  echo "$best"
}

# Prints the path of the best clang++ on PATH that is at least version $1, or nothing.
installed_clang() {
  local version plain
  version=$({ compgen -c clang++- || true; } | sed -n 's/^clang++-\([0-9]\+\)$/\1/p' | best_version)
  if ((version >= $1)); then
    command -v "clang++-$version"
  elif have clang++ && plain=$(clang++ -dumpversion) && ((${plain%%.*} >= $1)); then
    command -v clang++
  fi
}

listed_clang() { apt_names clang- | sed -n 's/^clang-\([0-9]\+\)$/\1/p' | best_version; }

# Sets clang_to_install to the best version that this system packages.
choose_clang_to_install() {
  clang_to_install=$preferred_clang
  is_debian || return 0
  local listed
  listed=$(listed_clang)
  if ((listed < oldest_clang)) && grep -qs 'CODENAME=jammy' "$sysroot/etc/os-release"; then
    # Ubuntu 22.04 has nothing newer, and asking would take sudo when nothing may be missing.
    listed=15
  elif [[ $listed != "$preferred_clang" ]] && can_install && apt_update; then
    listed=$(listed_clang)
  fi
  clang_to_install=${listed:-$preferred_clang}
}

lack_runtime() {
  lack_library "libFuzzer (LLVM's compiler-rt)" "libclang-rt-$1-dev|libclang-common-$1-dev"
}

# Is the runtime under one of these resource folders?
has_runtime() {
  local dir file
  for dir; do
    for file in "$dir"/lib/*/libclang_rt.fuzzer_no_main*.a; do
      [[ ! -f $file ]] || return 0
    done
  done
  return 1
}

# A packaged clang needs its own runtime. Any other compiler takes whichever is installed.
check_runtime() {
  local own
  own=$("$@" -print-resource-dir 2>/dev/null) || own=
  if [[ $own =~ /usr/lib/llvm-([0-9]+)/ ]]; then
    has_runtime "$own" || lack_runtime "${BASH_REMATCH[1]}"
  elif [[ ! -f $(cached LibFuzzer_LIBRARY) ]] && ! has_runtime ${own:+"$own"} \
    "$sysroot"/usr/{,local/}lib*/{,llvm*/lib*/,llvm/*/lib*/}clang/*; then
    choose_clang_to_install
    lack_runtime "$clang_to_install"
  fi
}

lack_clang() {
  lack_program "clang" "clang-$clang_to_install"
  lack_runtime "$clang_to_install"
}

# Sets default_cxx, unless an existing build folder or the user has chosen a compiler.
check_compiler() {
  default_cxx=
  local configured words
  configured=$(cached CMAKE_CXX_COMPILER)
  if [[ -n $configured ]]; then
    have "$configured" ||
      die "$build was configured with $configured, which is gone; delete that folder"
    check_runtime "$configured"
  elif [[ -n ${CXX:-} ]]; then
    # CXX is a path, which may hold spaces, or a command with arguments.
    if have "$CXX"; then words=("$CXX"); else read -ra words <<<"$CXX"; fi
    have "${words[0]}" || die "CXX is '$CXX', which is not installed; install it or unset CXX"
    check_runtime "${words[@]}"
    [[ -n ${CC:-} ]] || have cc || have gcc || have clang || lack_program "a C compiler" gcc
  else
    check_default_compiler
  fi
}

check_default_compiler() {
  default_cxx=$(installed_clang "$oldest_clang")
  if [[ -n $default_cxx ]]; then
    check_runtime "$default_cxx"
    return
  fi
  choose_clang_to_install
  if ((clang_to_install >= oldest_clang)) && { can_install || ! have g++; }; then
    lack_clang
  else
    default_cxx=g++
    have g++ || lack_program "g++" g++
    check_runtime g++
  fi
}

# Prints the C compiler that belongs to a clang++ or g++.
c_compiler_of() {
  local name=${1##*/}
  local folder=${1%"$name"}
  name=${name/clang++/clang}
  echo "$folder${name/g++/gcc}"
}
