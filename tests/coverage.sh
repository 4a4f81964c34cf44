#!/usr/bin/env bash
# Runs the core's own suites, and fails if they take under 95% of the branches in any of the three
# modules or the guard. Needs gcc and gcovr. The details are left in build-coverage/coverage.txt.
set -euo pipefail
cd "$(dirname "$0")/.."
build="build-coverage"
least=95

if [[ ! -e $build/build.ninja ]]; then
    # Forced inlining would count a function's branches again in each of its callers.
    CC=gcc meson setup "$build" --buildtype=debug -Db_coverage=true \
        -Dc_args='-fprofile-update=atomic -Dalways_inline=noclone' \
        -Dhttp=disabled -Dfleet=disabled -Dcommand=disabled -Dexamples=disabled -Dtests=enabled \
        >/dev/null
fi
find "$build" -name '*.gcda' -delete
if ! meson test -C "$build" --print-errorlogs \
    --suite={base,time,limiter,breaker,retry,metrics,guard} >"$build/suites.txt" 2>&1; then
    tail -n 60 "$build/suites.txt" >&2
    exit 1
fi

gcovr "$build/lib" --root . --branches --filter 'lib/(limiter|breaker|retry|guard)/' \
    --txt "$build/coverage.txt" --json-summary "$build/coverage.json"

status=0
for module in limiter breaker retry guard; do
    read -r taken all < <(jq -r --arg folder "lib/$module/" '
        .files | map(select(.filename | startswith($folder)))
        | "\(map(.branch_covered) | add // 0) \(map(.branch_total) | add // 0)"' "$build/coverage.json")
    echo "lib/$module: $taken of $all branches"
    if ((all == 0 || taken * 100 < all * least)); then
        echo "lib/$module is under $least%: see $build/coverage.txt" >&2
        status=1
    fi
done
exit $status
