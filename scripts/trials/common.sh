# Shared by the scripts here, which measure lanebench itself. Run them on an idle machine.
# shellcheck shell=bash disable=SC2034
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
lanebench=${LANEBENCH:-lanebench}
runs=${RUNS:-10}
work=$(mktemp -d)
trap 'jobs -p | xargs -r kill; rm -rf "$work"' EXIT
export XDG_CACHE_HOME=$work/cache
export GIT_{AUTHOR,COMMITTER}_NAME=trial GIT_{AUTHOR,COMMITTER}_EMAIL=trial@example.org

commit() { git add --all && git commit --quiet --allow-empty --message "$1" && git tag --force "$1" >/dev/null; }

# Sets a constant of a test project's source.
set_constant() { sed -i -E "s/^(#define $1 |(pub )?const $1: usize = )[0-9]+/\1$2/" "$source"; }

# Enters a new repository of a test project. Its tags `slower`, `unrelated` and `comment` each differ from `old` in
# one thing. Arguments: cpp or cargo, the percentage by which one loop is slower, and the number of loops.
project() {
  cd "$(mktemp -d -p "$work")" && cp -r "$root/harness/tests/projects/$1/." . && git init --quiet
  source=$(find . -name loops.cc -o -name lib.rs)
  printf 'target\nresults\n' >.gitignore
  if [ "$1" = cargo ]; then set_constant LOOPS "$3" && cargo generate-lockfile --quiet; else sed -i "s/^LOOPS = .*/LOOPS = $3/" Makefile; fi
  commit old
  set_constant EXTRA_PERCENT "$2" && commit slower
  set_constant EXTRA_PERCENT 0 && set_constant UNRELATED 1 && commit unrelated
  set_constant UNRELATED 0 && sed -i '1i // Only a comment.' "$source" && commit comment
}

# Runs a command again and again, and prints how often it succeeded and its median time.
tally() {
  local title=$1 successes=0 times=() started
  shift
  for _ in $(seq "$runs"); do
    started=$(date +%s.%N)
    if "$@" >"$work/log" 2>&1; then successes=$((successes + 1)); else cat "$work/log" >>"${FAILURES:-/dev/null}"; fi
    times+=("$(awk "BEGIN { print $(date +%s.%N) - $started }")")
  done
  printf '%s: %d of %d, in %.1f s\n' "$title" "$successes" "$runs" "$(printf '%s\n' "${times[@]}" | sort -g | sed -n "$(((runs + 1) / 2))p")"
}

# Succeeds if `lanebench diff --gate` with the other arguments has the exit code that is given first.
gate_exits() {
  local code=0
  "$lanebench" diff "${@:2}" --gate || code=$?
  [ "$code" = "$1" ]
}
