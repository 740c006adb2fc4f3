# Collects what is missing, then installs it or tells the user what to install.

source "${BASH_SOURCE[0]%/*}/apt.sh"

missing_names=()
missing_packages=()
program_is_missing=false

# lack_library NAME PACKAGE. Outside Debian, CMake may yet find it in a place of its own.
lack_library() {
  [[ " ${missing_packages[*]} " != *" $2 "* ]] || return 0
  missing_names+=("$1")
  missing_packages+=("$2")
}

# lack_program NAME PACKAGE
lack_program() {
  lack_library "$@"
  program_is_missing=true
}

list_missing() {
  ((${#missing_names[@]})) || return 0
  local i packages
  mapfile -t packages < <(apt_choose "${missing_packages[@]}")
  say "install these, then run this again (Debian's package names are in brackets):"
  for i in "${!packages[@]}"; do
    printf '  %s [%s]\n' "${missing_names[i]}" "${packages[i]}" >&2
  done
  if is_debian; then
    say "as root: apt-get update && apt-get install ${packages[*]}"
  fi
}

die_with_missing() {
  say "$@"
  list_missing
  exit 2
}

# Runs the given checks, and again after installing what they lack, to see that it is there.
provide() {
  run_checks "$@"
  ((${#missing_names[@]})) || return 0
  if ! is_debian; then
    $program_is_missing || return 0
    die_with_missing "programs are missing, and this script installs only on Debian and Ubuntu"
  fi
  can_install || die_with_missing "cannot install what is missing: not root, and there is no sudo"
  apt_install "${missing_packages[@]}" || die_with_missing "could not install what is missing"
  hash -r
  run_checks "$@"
  ((${#missing_names[@]} == 0)) ||
    die_with_missing "still missing after installing; is an older version first on PATH?"
}

run_checks() {
  missing_names=()
  missing_packages=()
  program_is_missing=false
  local check
  for check; do "$check"; done
}
