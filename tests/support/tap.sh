# shellcheck shell=bash
# For tests written in shell. Source it, call `check NAME COMMAND...` for each, and end with
# `finish`. Servers started with `background` are stopped, and $scratch is removed, on exit.
set -uo pipefail
unset http_proxy https_proxy HTTPS_PROXY all_proxy ALL_PROXY no_proxy NO_PROXY

scratch=$(mktemp -d)
checks=0
failures=0
started=()

clean_up() {
    if ((${#started[@]})); then
        kill "${started[@]}" 2>/dev/null
        wait "${started[@]}" 2>/dev/null
    fi
    rm -rf "$scratch"
}
trap clean_up EXIT

background() {
    "$@" &
    started+=($!)
}

# The command runs in a subshell that stops at its first failure; its output shows only then.
check() {
    local name=$1 status
    shift
    checks=$((checks + 1))
    (
        set -ex
        "$@"
    ) >"$scratch/check.log" 2>&1
    status=$?
    if ((status == 0)); then
        echo "ok $checks - $name"
    else
        failures=$((failures + 1))
        echo "not ok $checks - $name"
        tail -n 40 "$scratch/check.log" | sed 's/^/# /'
    fi
}

finish() {
    echo "1..$checks"
    ((failures == 0))
}
