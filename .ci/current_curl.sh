#!/usr/bin/env bash
# usage: .ci/current_curl.sh [PREFIX]
# Runs the HTTP suites and fleet/tls on the libcurl installed under PREFIX, or on conda-forge's,
# which micromamba fetches. With neither, it exits with 77.
set -euo pipefail
prefix=${1:+$(realpath "$1")}
cd "$(dirname "$0")/.."
work=$PWD/build-ci/current-curl
rm -rf "$work"
mkdir -p "$work/pkgconfig"

if [[ ! $prefix ]]; then
    if ! command -v micromamba >/dev/null; then
        echo "The HTTP suites were NOT RUN on a current libcurl: micromamba is not on PATH."
        exit 77
    fi
    prefix=$work/prefix
    micromamba create --quiet -y -p "$prefix" -c conda-forge 'libcurl>=8'
fi

# Only libcurl and its OpenSSL come from there, as a process can hold only one OpenSSL. libcurl's
# own pkg-config file names packages that are not installed.
sed '/^Requires.private:/d' "$prefix/lib/pkgconfig/libcurl.pc" >"$work/pkgconfig/libcurl.pc"
find "$prefix/lib/pkgconfig" -regex '.*/\(openssl\|libssl\|libcrypto\)\.pc' -exec cp {} "$work/pkgconfig" \;
CC_LD=gold meson setup -Dauto_features=enabled -Doptimization=0 --pkg-config-path="$work/pkgconfig" \
    "$work/build" | grep -E 'ERROR|dependency libcurl'

ninja -C "$work/build" --quiet tools/ballast/ballast
linked=$(ldd "$work/build/tools/ballast/ballast" | awk '$1 ~ /^libcurl/ { print $3 }')
if [[ ! $linked -ef $prefix/lib/libcurl.so ]]; then
    echo "The build did not link the libcurl in $prefix." >&2
    exit 1
fi
tests/support/run_suites.sh "$work/build" --suite http
tests/support/run_suites.sh "$work/build" fleet/tls
