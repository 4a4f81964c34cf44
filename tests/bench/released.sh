#!/usr/bin/env bash
# usage: released.sh BUILD
# Builds core.c against the last release, with BUILD's optimization, as
# BUILD/tests/bench/core_released. Without the history, as in a package, it leaves no such program.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=tests/release/builds.sh
. tests/release/builds.sh

program=$1/tests/bench/core_released
rm -f "$program"
git cat-file -e "$release" 2>/dev/null || exit 0

level=$(meson introspect --buildoptions "$1" | jq -r '.[] | select(.name == "optimization").value')
unpack timed tests/release/link_shared.sh
tree=$builds/timed/source
build=$builds/timed/O$level
[[ -e $build/build.ninja ]] ||
    meson setup -Doptimization="$level" -Dauto_features=disabled "$build" "$tree" >/dev/null
ninja -C "$build" --quiet
cc -O"${level/plain/0}" -pthread tests/bench/core.c -o "$program" -I"$tree/include" \
    -I"$build/include" -L"$build/lib" -lballast-core -Wl,--disable-new-dtags,-rpath,"$build/lib"
