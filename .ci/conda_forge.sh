#!/usr/bin/env bash
# usage: .ci/conda_forge.sh BUILD [CHECK...]
# Runs every check, or those named, that needs a program which Debian lacks. micromamba fetches each
# from conda-forge; without it, this exits with 77. BUILD is a configured build folder.
# shellcheck disable=SC2317 # the checks are called by name
set -uo pipefail
build=$(realpath "${1:?give a build folder}")
shift
cd "$(dirname "$0")/.." || exit

# To add a check, give its packages here and write check_NAME. They are under its $prefix.
declare -A packages_of=(
    [opentelemetry]=libopentelemetry-cpp
    [traefik]='traefik>=3.3'
)

# The example is built as its user would build it, on an installed Ballast.
check_opentelemetry() {
    local work=$build/opentelemetry ballast linter
    rm -rf "$work"
    meson install --quiet -C "$build" --destdir "$work/root" >/dev/null
    ballast=$(find "$work/root" -name pkgconfig)
    sed -i "s|^prefix=|&$work/root|" "$ballast"/*.pc
    meson setup -Dwerror=true --buildtype=plain --pkg-config-path="$ballast,$prefix/lib/pkgconfig" \
        "$work/build" examples/opentelemetry | grep -E 'ERROR|dependency opentelemetry'
    clang-tidy --quiet -p "$work/build" examples/opentelemetry/spans.cpp &
    linter=$!
    ninja -C "$work/build" --quiet
    wait "$linter"
    /usr/bin/python3 tests/examples/spans.py "$work/build/spans"
}

check_traefik() {
    ninja -C "$build" --quiet tools/ballast/ballast tests/command/traefik_logs
    BALLAST=$build/tools/ballast/ballast "$build/tests/command/traefik_logs"
}

run_check() (
    set -e
    local prefix=$build/conda-forge/$1 packages
    read -ra packages <<<"${packages_of[$1]:?is not a check}"
    rm -rf "$prefix"
    micromamba create --quiet -y -p "$prefix" -c conda-forge "${packages[@]}"
    PATH=$prefix/bin:$PATH "check_$1"
)

if ! command -v micromamba >/dev/null; then
    echo "The checks against programs from conda-forge were NOT RUN: micromamba is not on PATH."
    exit 77
fi
(($#)) || set -- "${!packages_of[@]}"
failed=0
for name; do
    echo "== $name"
    run_check "$name" # not in a condition, where its set -e would do nothing
    failed=$((failed + ($? != 0)))
done
echo "$(($# - failed)) passed, $failed failed"
((failed == 0))
