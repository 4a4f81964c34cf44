#!/usr/bin/env bash
# Checks that the checkout keeps what release 0.1 promised, and that the same checks catch a copy
# with planted breaks. The last line is "N passed, N failed".
cd "$(dirname "$0")/../.." || exit
source tests/support/tap.sh
source examples/support/launch.sh
source tests/release/builds.sh
source tests/release/abi.sh
source tests/release/programs.sh
source tests/release/formats.sh

give_up() {
    printf '%s\n' "$@" '0 passed, 1 failed'
    exit 1
}

# prepare WHAT COMMAND...
prepare() {
    (
        set -e
        "${@:2}"
    ) >"$scratch/prepare.log" 2>&1
    # shellcheck disable=SC2181 # as a condition, it would run on after a failure
    (($? == 0)) || give_up "$(tail -n 30 "$scratch/prepare.log")" "Could not $1."
}

# Each check is a command that prints what is broken.
finds_nothing() {
    "$@" >"$scratch/found"
    cat "$scratch/found"
    test ! -s "$scratch/found"
}

# finds PATTERN COMMAND...
finds() {
    "${@:2}" >"$scratch/found"
    cat "$scratch/found"
    grep -E "$1" "$scratch/found"
}

git cat-file -e "$release^{commit}" 2>/dev/null ||
    give_up "Commit $release, which is release 0.1, is not in this clone." \
        "If the clone is shallow, run \"git fetch --unshallow\"."
echo "Building the release and the checkout in ${builds#"$PWD/"}."
prepare build build_all "${programs[@]}"
launch stock "$released_build/examples/support/stand_in" || give_up
start_redis || give_up "Redis did not start."
prepare "gather the release's files" gather_files

check "the ABI has only grown" finds_nothing abi_breaks current
check "macros keep their values" finds_nothing losses macros_of current
check "settings files mean the same" finds_nothing losses settings_read_by current
check "traces mean the same, but for two corrections" finds_nothing losses corrected_traces current
check "a new process shares an old one's bucket" finds_nothing bucket_faults released current
check "an old process shares a new one's bucket" finds_nothing bucket_faults current released

check "old programs load the new libraries" finds_nothing other_libraries current
run_programs current "${example_scripts[@]}" "${suites[@]}"
for name in "${example_scripts[@]}" "${suites[@]}"; do
    check "the release's $name passes on them" finds_nothing failures_of current "$name"
done

prepare "compare the planted ABI" abi_breaks planted
mv "$scratch/prepare.log" "$scratch/planted_abi"
while IFS='|' read -r what pattern; do
    check "it catches $what" finds "$pattern" cat "$scratch/planted_abi"
done <<'END'
a removed function|\[D\].*ballast_limiter_try
a changed parameter|^ballast_latency_bound: type size changed
a changed callback|^ballast_http_hooks: pointer type changed
a moved field beside a new one from reserved|^ballast_http_options: .*client_key' offset changed
a moved field in a struct that may grow|^ballast_attempt: .*code' offset changed
a removed field|^ballast_http_request: 'bool anywhere'
a field of another type|^ballast_fleet_status: .*'double'
a field in padding|^ballast_value: 'bool padded'
a caller's struct that grew|^ballast_duration_text: type size changed
the same with reserved|^ballast_registry_options: type size changed
a renumbered constant|^ballast_warning_kind: .*SHORT_DELAY
END
check "it lets the allowed changes through" \
    finds_nothing awk '/allowed|ALLOWED|reserved|^ballast_event_log_options/' "$scratch/planted_abi"
check "it catches a changed macro" finds TRACE_ID_SIZE losses macros_of planted
check "it catches a changed unit in settings" \
    finds 'fallback_stale_size = 524288' losses settings_read_by planted
check "it catches a trace that is read otherwise" finds 'timed_out' losses traces_read_by planted
check "it catches a changed bucket" finds 'turns were granted' bucket_faults released planted
run_programs planted limiter/limiter
check "it catches an old program that no longer runs" \
    finds 'undefined symbol: ballast_limiter_try' failures_of planted limiter/limiter

echo "$((checks - failures)) passed, $failures failed"
((failures == 0))
