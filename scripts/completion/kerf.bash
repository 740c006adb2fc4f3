# shellcheck shell=bash
# Completion of kerf's command line for bash.

_kerf() {
  local program line=${COMP_LINE:0:COMP_POINT} words word
  program=$(type -P "${1/#\~/$HOME}") && program=$(readlink -f "$program") || return
  [[ -x ${program%/*}/candidates ]] || return
  # bash breaks words at : and = too, and $2 is only the part after the last of them.
  read -ra words <<<"$line"
  [[ $line != *[[:space:]] ]] || words+=('')
  local whole=${words[-1]}
  if [[ $whole == --*=* ]]; then
    words=("${words[@]:0:${#words[@]}-1}" "${whole%%=*}" "${whole#*=}")
    whole=${whole#*=}
  fi
  COMPREPLY=()
  while read -r word; do
    if [[ $word == :files ]]; then
      compopt -o filenames 2>/dev/null
      mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$2")
    else
      COMPREPLY+=("${word#"${whole%"$2"}"}")
    fi
  done < <("${program%/*}/candidates" "${words[@]:1}")
}

complete -F _kerf kerf
