#!/usr/bin/env bash
# usage: run_suites.sh BUILD [MESON TEST ARGUMENT...]
# Builds a configured folder, runs its suites, shows what failed, and ends with the line
# "N passed, N failed", which counts single tests.
set -uo pipefail
build=$1
shift
log=$build/meson-logs/testlog.json

# Every suite fails with the build: the programs that are there may be stale.
give_up() {
    local suites
    suites=$(meson introspect --tests "$build" 2>/dev/null | jq length)
    printf '\n%s\n0 passed, %d failed\n' "$1" "$((suites > 0 ? suites : 1))"
    exit 1
}

echo "Building $build."
[[ -t 1 ]] || quiet=--quiet
ninja -C "$build" ${quiet:+"$quiet"} all meson-test-prereq ||
    give_up "The build failed, so no suite ran."

# Most suites wait on timers and servers, so more of them run at once than there are cores.
rm -f "$log"
meson test -C "$build" --no-rebuild --num-processes $(($(nproc) * 4)) "$@" </dev/null |
    grep --line-buffered -E '^ *[0-9]+/[0-9]+ '
[[ -s $log ]] || give_up "No suite ran."

report=$(jq --raw-output --slurp --from-file "$(dirname "$0")/tally.jq" "$log") ||
    give_up "Could not read $log."
printf '\n%s\n' "$report"
[[ ${report##*$'\n'} == *' 0 failed' ]]
