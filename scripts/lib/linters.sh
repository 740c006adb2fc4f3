# Installs and runs each linter. A lint_* function takes files, obeys $fix, and fails on complaints.

source "${BASH_SOURCE[0]%/*}/needs.sh"

clang_format=clang-format-$preferred_clang
clang_tidy=clang-tidy-$preferred_clang
ruff_version=0.16
fix=false

check_clang_format() { need_program "$clang_format" "$clang_format"; }

check_clang_tidy() { need_program "$clang_tidy" "$clang_tidy"; }

check_shellcheck() { need_program shellcheck shellcheck; }

check_git() { need_program git git; }

# Sets ruff. Debian packages no current one.
provide_ruff() {
  local output prefix=$build/tools/ruff-$ruff_version
  ruff=$prefix/bin/ruff
  if [[ -x $ruff ]]; then
    return
  elif have ruff; then
    ruff=ruff
    return
  fi
  have micromamba || die "install ruff $ruff_version, or micromamba so that this script can"
  say "installing ruff $ruff_version from conda-forge into $prefix"
  rm -rf "$prefix"
  # ruff is one native binary, so the Python that its package asks for would go unused.
  output=$(micromamba create --yes --no-deps --prefix "$prefix" \
    --override-channels --channel conda-forge "ruff=$ruff_version" 2>&1) && return
  echo "$output" >&2
  die "could not install ruff; put ruff $ruff_version on PATH"
}

lint_format() {
  if $fix; then "$clang_format" -i "$@"; else "$clang_format" --dry-run --Werror "$@"; fi
}

lint_shell() { shellcheck "$@"; }

lint_python() {
  local status=0
  if $fix; then
    "$ruff" check --quiet --fix "$@" || status=1
    "$ruff" format --quiet "$@" || status=1
  else
    "$ruff" check --quiet "$@" || status=1
    "$ruff" format --quiet --check "$@" || status=1
  fi
  return "$status"
}

# tidy_file FILE [OPTION...]
tidy_file() {
  local flags=()
  # The tests compile some C files themselves. clang-tidy would guess C++ flags for those.
  if [[ $1 == *.c ]] && ! grep -qF "/$1\"" "$build/compile_commands.json"; then
    flags=(-- -std=gnu11 "-I$root/src/include")
  fi
  # The build's flags may be g++'s.
  "$clang_tidy" -p "$build" --quiet --extra-arg=-Wno-unknown-warning-option \
    --extra-arg=-Wno-ignored-optimization-argument "$@" "${flags[@]}"
}

# Runs clang-tidy on all cores, and sets untidy to the files that it complains about.
find_untidy() {
  local logs i files=("$@")
  logs=$(mktemp -d "$build/tidy.XXXXXX") || die "cannot write to $build"
  export root build clang_tidy
  export -f tidy_file
  # A log per file keeps the output apart. Only a pass removes it.
  # shellcheck disable=SC2016  # The inner shell expands the variables.
  for i in "${!files[@]}"; do
    : >"$logs/$i"
    printf '%s\0' "${files[i]}" "$logs/$i"
  done | xargs -0 -n 2 -P "$(cores)" bash -c 'tidy_file "$1" >"$2" 2>&1 && rm "$2"' -
  untidy=()
  untidy_output=
  for i in "${!files[@]}"; do
    [[ -f $logs/$i ]] || continue
    untidy+=("${files[i]}")
    untidy_output+=$(sed -E '/^[0-9]+ warnings? generated/d' "$logs/$i")$'\n'
  done
  rm -rf "$logs"
}

lint_tidy() {
  find_untidy "$@"
  if $fix && ((${#untidy[@]})); then
    # One at a time, because two files' fixes may touch the same header.
    local file
    for file in "${untidy[@]}"; do
      tidy_file "$file" --fix --format-style=file &>/dev/null || true
    done
    find_untidy "${untidy[@]}"
  fi
  ((${#untidy[@]})) || return 0
  printf '%s' "$untidy_output"
  say "clang-tidy complains about ${untidy[*]}"
  return 1
}
