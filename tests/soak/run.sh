#!/usr/bin/env bash
# usage: tests/soak/run.sh [REQUESTS]
# Makes a million requests on loopback, or as many as you say, through faults, restarts and reloads.
# It fails if memory or descriptors grow, a POST arrives twice, or a call gets another's reply.
set -euo pipefail
cd "$(dirname "$0")/../.."
build=${BALLAST_BUILD:-build}

tools/setup.sh tests
ninja -C "$build" --quiet tests/soak/soak
# Otherwise what glibc keeps in its slowly filling caches would count as in use.
GLIBC_TUNABLES=glibc.malloc.tcache_count=0 exec "$build/tests/soak/soak" "${1:-1000000}"
