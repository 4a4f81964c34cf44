#!/usr/bin/env bash
# Starts three services, edge -> orders -> stock, and shows what one request does as stock fails.
set -euo pipefail

if (($# > 0)); then
    echo "usage: examples/chain.sh"
    [[ $1 == -h || $1 == --help ]] && exit
    exit 2
fi
cd "$(dirname "$0")/.."

# The tests name programs that are built already.
if [[ ! ${EXAMPLE_CHAIN:-} ]]; then
    build=${BALLAST_BUILD:-build}
    tools/setup.sh demo
    ninja -C "$build" --quiet examples/chain examples/support/stand_in
    EXAMPLE_CHAIN=$build/examples/chain
    EXAMPLE_STAND_IN=$build/examples/support/stand_in
fi

scratch=$(mktemp -d)
started=()
trap 'kill "${started[@]}" 2>/dev/null || true; wait; rm -rf "$scratch"' EXIT
export no_proxy=127.0.0.1
source examples/support/launch.sh
launch stock "$EXAMPLE_STAND_IN"
launch orders "$EXAMPLE_CHAIN" orders "${stock:?}"
launch edge "$EXAMPLE_CHAIN" edge "${orders:?}"

# show TITLE HEALTH [CURL_OPTION...]: sends one request to the edge, and prints both logs as one.
show() {
    local title=$1 before
    set_health "$stock" "$2"
    shift 2
    before=$(requests_to "$stock")
    : >"$scratch/edge.log"
    : >"$scratch/orders.log"
    curl -sS -o /dev/null -D "$scratch/head" "$@" "${edge:?}"

    printf '\n%s\n' "$title"
    sort -sn "$scratch"/{edge,orders}.log | awk '
        NR == 1 { start = $1 }
        { printf "  %4d ms  %-7s", ($1 - start) * 1000, $2; sub(/^[^ ]+ [^ ]+/, ""); print }'
    grep -iE '^(HTTP|Retry-After|X-Should-Retry)' "$scratch/head" | tr -d '\r' | sed 's/^/  < /'
    echo "  Requests that reached stock: $(($(requests_to "$stock") - before))"
}

export LC_ALL=C
show "All is well, and the trace is passed on." healthy \
    -H 'traceparent: 00-5b8aa5a2d2c872e8321cf37308d69df2-051581bf3cb55c13-01'
show "Stock fails once. Orders retries, and the edge never knows." flaky
show "Stock hangs, and the caller will wait 300 ms. All work has stopped by then." slow \
    -H 'Grpc-Timeout: 300m'
show "The caller's time has run out already, so nothing is called." healthy -H 'Grpc-Timeout: 0m'
show "Stock is down. Orders spends its retries, and tells the edge not to." down
