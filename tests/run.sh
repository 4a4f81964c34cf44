#!/usr/bin/env bash
# Installs what is missing, builds, and runs every suite. The last line is "N passed, N failed".
# Arguments go to `meson test`, as in: tests/run.sh --suite http
set -uo pipefail
cd "$(dirname "$0")/.." || exit

if ! tools/setup.sh tests; then
    echo "0 passed, 1 failed"
    exit 1
fi
exec tests/support/run_suites.sh "${BALLAST_BUILD:-build}" "$@"
