# Talks to apt on Debian, Ubuntu and their derivatives.

source "${BASH_SOURCE[0]%/*}/common.sh"

# The tests point this at a made-up system.
sysroot=${KERF_SYSROOT:-}
apt_lists_updated=false

is_debian() { [[ -f $sysroot/etc/debian_version ]] && have apt-get; }

is_root() { [[ $(id -u) == 0 ]]; }

can_install() { is_debian && { is_root || have sudo; }; }

apt_get() {
  local sudo=()
  is_root || sudo=(sudo)
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq -o DPkg::Lock::Timeout=300 -o Dpkg::Use-Pty=0 "$@" >&2
}

apt_update() {
  $apt_lists_updated && return
  say "updating the package lists"
  is_root || sudo true || return
  # One broken third-party source fails the update, yet the packages may still be there.
  apt_get update || say "apt-get update failed; going on with the lists as they are"
  apt_lists_updated=true
}

# Prints the package names that start with $1.
apt_names() { apt-cache pkgnames "$1" 2>/dev/null || true; }

# Takes arguments like "name|older-name". Prints, of each, the first that apt knows, or the first.
apt_choose() {
  local choice name names
  for choice; do
    if [[ $choice == *'|'* ]] && is_debian; then
      IFS='|' read -ra names <<<"$choice"
      for name in "${names[@]}"; do
        if grep -qxF "$name" <<<"$(apt_names "$name")"; then
          choice=$name
          break
        fi
      done
    fi
    echo "${choice%%|*}"
  done
}

apt_install() {
  local packages
  apt_update || return
  mapfile -t packages < <(apt_choose "$@")
  say "installing ${packages[*]}"
  apt_get install --yes --no-install-recommends --no-remove "${packages[@]}"
}
