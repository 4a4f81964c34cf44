#!/usr/bin/env bash
# Shows guarded calls to a local service that fails, recovers, loses a replica and is overloaded.
set -euo pipefail

if (($# > 1)) || [[ ${1:---quick} != --quick ]]; then
    echo "usage: examples/demo.sh [--quick]"
    [[ $1 == -h || $1 == --help ]] && exit
    exit 2
fi
cd "$(dirname "$0")/.."

# The tests name programs that are built already.
if [[ ! ${EXAMPLE_DEMO:-} ]]; then
    build=${BALLAST_BUILD:-build}
    tools/setup.sh demo
    [[ -t 1 ]] || quiet=--quiet
    ninja -C "$build" ${quiet:+"$quiet"} examples/demo examples/support/stand_in
    EXAMPLE_DEMO=$build/examples/demo
    EXAMPLE_STAND_IN=$build/examples/support/stand_in
fi

scratch=$(mktemp -d)
started=()
trap 'kill "${started[@]}" 2>/dev/null || true; wait; rm -rf "$scratch"' EXIT
source examples/support/launch.sh
launch service "$EXAMPLE_STAND_IN"
launch replica "$EXAMPLE_STAND_IN"

printf '\nBallast guards calls to a real HTTP service at %s\n\n' "${service:?}"
no_proxy=127.0.0.1 "$EXAMPLE_DEMO" "$service" "${replica:?}" "$@"
