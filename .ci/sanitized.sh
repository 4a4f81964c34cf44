#!/usr/bin/env bash
# usage: .ci/sanitized.sh BUILD [MESON TEST ARGUMENT...]
# Runs the suites of a build with sanitizers. Their reports go to files, so that one from a process
# whose exit nobody checks, such as a service that a test started, fails the run too.
set -uo pipefail
shopt -s nullglob
reports=$(realpath "$1")/sanitizer-reports
rm -rf "$reports"
mkdir "$reports"

common=halt_on_error=1:log_path=$reports/report
export ASAN_OPTIONS=$common:detect_stack_use_after_return=1
export UBSAN_OPTIONS=$common:print_stacktrace=1
TSAN_OPTIONS=$common:second_deadlock_stack=1:suppressions=$(realpath "$(dirname "$0")/tsan.supp")
export TSAN_OPTIONS

"$(dirname "$0")/../tests/support/run_suites.sh" "$@"
status=$?

found=("$reports"/*)
if ((${#found[@]})); then
    head -n 70 "${found[@]:0:5}"
    echo "The sanitizers wrote ${#found[@]} reports, in $reports."
    exit 1
fi
exit "$status"
