#!/usr/bin/env bash
# usage: .ci/opentelemetry.sh [PREFIX]
# Builds, lints and tests the tracing example on the OpenTelemetry C++ SDK installed under PREFIX,
# or on conda-forge's, which micromamba fetches. With neither, it exits with 77.
set -euo pipefail
prefix=${1:+$(realpath "$1")}
cd "$(dirname "$0")/.."
ballast=$(realpath "${BALLAST_BUILD:-build}")
work=$PWD/build-ci/opentelemetry
rm -rf "$work"
mkdir -p "$work/pkgconfig"

if [[ ! $prefix ]]; then
    if ! command -v micromamba >/dev/null; then
        echo "The tracing example was NOT BUILT: micromamba is not on PATH."
        exit 77
    fi
    prefix=$work/prefix
    micromamba create --quiet -y -p "$prefix" -c conda-forge libopentelemetry-cpp
fi

# Only the SDK is looked for there, and Ballast is used as it would be once installed.
for file in "$prefix"/lib/pkgconfig/opentelemetry_*.pc; do
    sed "s|^prefix=.*|prefix=$prefix|" "$file" >"$work/pkgconfig/${file##*/}"
done
meson install --quiet -C "$ballast" --destdir "$work/root" >"$work/install.log"
while read -r file; do
    sed "s|^prefix=|&$work/root|" "$file" >"$work/pkgconfig/${file##*/}"
done < <(find "$work/root" -name '*.pc')

# The SDK may have been built with a newer C++ library, which then lies beside it.
LDFLAGS=-L$prefix/lib meson setup -Dwerror=true --buildtype=plain \
    --pkg-config-path="$work/pkgconfig" "$work/build" examples/opentelemetry |
    grep -E 'ERROR|dependency opentelemetry'
clang-tidy --quiet -p "$work/build" examples/opentelemetry/spans.cpp &
linter=$!
ninja -C "$work/build" --quiet
wait "$linter"
/usr/bin/python3 tests/examples/spans.py "$work/build/spans"
