#!/usr/bin/env bash
# Runs the core's own suites, and fails if they take under 95% of the branches in any of the five
# modules or the guard. It lists the lines that have a branch left. Needs gcc, gcovr and jq.
set -euo pipefail
cd "$(dirname "$0")/.."
build="build-coverage"
least=95

run_suites() {
    meson test -C "$build" --print-errorlogs "$@" >"$build/suites.txt" 2>&1 && return
    tail -n 60 "$build/suites.txt" >&2
    exit 1
}

# Prints "FILE LINE TAKEN" for each branch. The interleaving suites compile the sources again, and
# gcov numbers their branches differently, so the two reports are matched by order within a line.
branches() {
    local folder
    for folder in lib tests; do
        gcovr "$build/$folder" --root . --filter lib/ --json
    done | jq --raw-output --slurp '
        [.[].files[] | .file as $file | .lines[] | .line_number as $line
            | .branches | to_entries[] | {id: [$file, $line, .key], taken: (.value.count > 0)}]
        | group_by(.id)[] | "\(.[0].id[0]) \(.[0].id[1]) \(any(.taken))"'
}

if [[ ! -e $build/build.ninja ]]; then
    # Forced inlining would count a function's branches again in each of its callers.
    CC=gcc meson setup "$build" --buildtype=debug -Db_coverage=true \
        -Dc_args='-fprofile-update=atomic -Dalways_inline=noclone' \
        -Dhttp=disabled -Dfleet=disabled -Dcommand=disabled -Dexamples=disabled -Dtests=enabled \
        >/dev/null
fi
find "$build" -name '*.gcda' -delete
run_suites --suite={base,limiter,breaker,retry,concurrency,balance,metrics,guard,context}
# This takes the branches that need a race, which real threads meet only by luck.
CK_RUN_CASE=two_threads_break_no_claim run_suites --suite=interleave
branches >"$build/branches.txt"

status=0
for module in limiter breaker retry concurrency balance guard; do
    awk -v folder="lib/core/$module/" -v least=$least '
        index($1, folder) == 1 {
            all++
            if ($3 == "true") taken++; else left = left " " substr($1, length(folder) + 1) ":" $2
        }
        END {
            enough = all > 0 && taken * 100 >= all * least
            printf "%s %d of %d branches%s%s\n", folder, taken, all,
                (enough ? "" : ", UNDER " least "%"), (left ? "; not taken:" left : "")
            exit !enough
        }' "$build/branches.txt" || status=1
done
exit $status
