#!/usr/bin/env bash
# The example and the command, against a real Redis.
# shellcheck source=tests/support/tap.sh
source "$BALLAST_SOURCE/tests/support/tap.sh"
# shellcheck source=examples/support/launch.sh
source "$BALLAST_SOURCE/examples/support/launch.sh"

socket=$scratch/redis.sock
background "${REDIS_SERVER:-redis-server}" --port 0 --unixsocket "$socket" --dir "$scratch" \
    --save '' --requirepass s3cret >"$scratch/redis.log"
for ((tick = 0; tick < 600; tick++)); do
    [[ -S $socket ]] && break
    sleep 0.05
done
maps=
launch maps "$EXAMPLE_STAND_IN"

workers_share_one_quota() {
    local began=${EPOCHREALTIME//[.,]/} requests
    # The thread sanitizer would otherwise end a forked worker as it starts its store's thread.
    TSAN_OPTIONS="${TSAN_OPTIONS:-} die_after_fork=0" \
        "$EXAMPLE_SHARED_QUOTA" "unix://:s3cret@$socket" "$maps" 2s >"$scratch/out"
    requests=$(requests_to "$maps")
    ((requests <= 10 + (${EPOCHREALTIME//[.,]/} - began) / 10000))
    (($(awk '$2 == "0:" { calls += $3 } END { print calls }' "$scratch/out") > 60))
    grep '^worker 3: ' "$scratch/out"
}

a_wrong_password_stops_it() {
    local status=0
    "$EXAMPLE_SHARED_QUOTA" "unix://:not-s3cret@$socket" "$maps" 1s 2>"$scratch/err" || status=$?
    ((status == 2))
    [[ $(<"$scratch/err") == "maps: rate_store $socket: wrong password or user name" ]]
}

fetch_with() {
    "$BALLAST" fetch --set "rate_store=unix://:$1@$socket" --set rate_key=commands \
        --set rate_replicas=3 --set rate_limit=1/h --set rate_max_wait=10s "$maps"
}

commands_share_one_quota() {
    local before pids=() _
    before=$(requests_to "$maps")
    for _ in 1 2 3; do
        fetch_with s3cret &
        pids+=($!)
    done
    wait "${pids[@]}" || true
    (($(requests_to "$maps") == before + 1))
}

the_command_reports_a_wrong_password() {
    local status=0
    fetch_with not-s3cret 2>"$scratch/err" || status=$?
    ((status == 2))
    grep 'wrong password' "$scratch/err"
    [[ $(grep -v '^+' "$scratch/err") != *s3cret* ]]
}

check_warns_of_a_missing_certificate() {
    local status=0
    echo "dependencies: {maps: {rate_limit: 9/s, rate_replicas: 2,
        rate_store: 'rediss://:s3cret@localhost?ca_file=$scratch/ca.pem'}}" >"$scratch/tls.yaml"
    "$BALLAST" check "$scratch/tls.yaml" --strict 2>"$scratch/err" || status=$?
    ((status == 1))
    grep -F "maps: rate_store: cannot read ca_file=$scratch/ca.pem" "$scratch/err"
    touch "$scratch/ca.pem"
    "$BALLAST" check "$scratch/tls.yaml" --strict
}

check "check warns of a missing certificate" check_warns_of_a_missing_certificate
check "commands share one quota" commands_share_one_quota
check "the command reports a wrong password" the_command_reports_a_wrong_password
check "the example's workers share one quota" workers_share_one_quota
check "a wrong password stops the example" a_wrong_password_stops_it
finish
