#!/usr/bin/env bash
# usage: tests/bench/run.sh [--quick] [--rows REGEX | NAME...]
# Installs what is missing, builds, and runs every benchmark or those named. With --quick it only
# shows that they run: the figures mean little. --rows runs compare alone, for the ratios whose
# labels match.
set -euo pipefail
cd "$(dirname "$0")/../.."
unset http_proxy https_proxy all_proxy HTTP_PROXY HTTPS_PROXY ALL_PROXY

quick=()
if [[ ${1:-} == --quick ]]; then
    quick=(--quick)
    shift
fi
rows=()
if [[ ${1:-} == --rows ]]; then
    if (($# != 2)); then
        echo "--rows takes one regular expression, and no names of benchmarks" >&2
        exit 2
    fi
    rows=("$2")
    set -- compare
fi
names=(compare burst waiting overload replicas tenants download settings fleet simulate tune)
for name; do
    if [[ " ${names[*]} " != *" $name "* ]]; then
        echo "\"$name\" is not a benchmark. They are: ${names[*]}" >&2
        exit 2
    fi
done
(($#)) && names=("$@")

tools/setup.sh bench
build=$(realpath "${BALLAST_BUILD:-build}")
ninja -C "$build" --quiet benchmarks
if [[ ${names[*]} == *compare* ]]; then
    tests/bench/released.sh "$build"
fi
# The peers are Debian's packages, so Go fetches nothing.
GO111MODULE=off GOPATH=/usr/share/gocode GOCACHE=$build/go-cache \
    go build -o "$build/tests/bench/peers" tests/bench/peers.go

cd "$build/tests/bench"
for name in "${names[@]}"; do
    printf '\n== %s\n' "$name"
    BALLAST=$build/tools/ballast/ballast "./$name" "${quick[@]}" "${rows[@]}"
done
