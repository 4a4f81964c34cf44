#!/usr/bin/env bash
# usage: tests/fuzz/run.sh [SECONDS] [NAME...]
# Fuzzes each NAME.c in this folder, or those named, for SECONDS (10) under ASan and UBSan.
# It starts from seeds/NAME/ with the random seed $FUZZ_SEED (1). Needs `tools/setup.sh ci`.
set -euo pipefail
shopt -s nullglob
cd "$(dirname "$0")/../.."
build="build-fuzz"

seconds=10
if [[ ${1:-} =~ ^[1-9][0-9]*$ ]]; then
    seconds=$1
    shift
fi
names=("$@")
if (($# == 0)); then
    for source in tests/fuzz/*.c; do
        names+=("$(basename "$source" .c)")
    done
fi
if ((${#names[@]} == 0)); then
    echo "There is no target in tests/fuzz." >&2
    exit 1
fi
for name in "${names[@]}"; do
    if [[ ! -f tests/fuzz/$name.c || ! -d tests/fuzz/seeds/$name ]]; then
        echo "\"$name\" is not a target: it needs tests/fuzz/$name.c and tests/fuzz/seeds/$name/" >&2
        exit 2
    fi
done

build_targets() {
    local options=(-Dauto_features=enabled -Doptimization=1 -Db_lundef=false
        '-Db_sanitize=address,undefined' -Dfuzzers="$(IFS=, && echo "${names[*]}")"
        -Dc_args='-fsanitize=fuzzer-no-link -fno-sanitize-recover=all')
    [[ -e $build/build.ninja ]] && options+=(--reconfigure)
    CC=clang meson setup "${options[@]}" "$build" && ninja -C "$build" "${names[@]/#/tests/fuzz/}"
}

# What a run discovers goes to a fresh folder, so that the seeds stay as they are.
fuzz() {
    local work=$build/runs/$1
    rm -rf "$work/corpus"
    mkdir -p "$work/corpus"
    if "$build/tests/fuzz/$1" -seed="${FUZZ_SEED:-1}" -max_total_time="$seconds" -timeout=25 \
        -artifact_prefix="$work/" "$work/corpus" "tests/fuzz/seeds/$1" >"$work/log" 2>&1; then
        echo "$1: $(tail -n 1 "$work/log")"
    else
        tail -n 60 "$work/log"
        echo "$1: FAILED. To repeat it, give $build/tests/fuzz/$1 the input saved in $work/"
        return 1
    fi
}

if ! log=$(build_targets 2>&1); then
    tail -n 40 <<<"$log"
    exit 1
fi
export -f fuzz
export build seconds
# shellcheck disable=SC2016 # the inner shell expands it
printf '%s\n' "${names[@]}" | xargs -P "$(nproc)" -n 1 bash -c 'fuzz "$1"' - | tee "$build/results" || true
failed=$((${#names[@]} - $(grep -cE '^[a-z_]+: Done [0-9]+ runs' "$build/results" || true)))
echo "$((${#names[@]} - failed)) passed, $failed failed"
((failed == 0))
