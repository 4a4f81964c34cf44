# shellcheck shell=bash
# Starts and steers the example services from a script. The script provides $scratch, a folder for
# logs, and the array $started, whose processes it ends on exit.

# launch NAME COMMAND...: starts a service and waits until it listens. Then $NAME is its URL,
# $NAME_pid its process, and $scratch/NAME.log its output.
launch() {
    local name=$1 log=${scratch:?}/$1.log address pid tick
    shift
    : >"$log"
    "$@" >>"$log" 2>&1 &
    pid=$!
    started+=("$pid")
    printf -v "${name}_pid" %s "$pid"
    for ((tick = 0; tick < 1200; tick++)); do
        address=$(sed -n 's/^listening on //p' "$log")
        if [[ $address ]]; then
            printf -v "$name" %s "$address"
            return
        fi
        kill -0 "$pid" 2>/dev/null || break
        sleep 0.05
    done
    echo "$name did not start: $(<"$log")" >&2
    return 1
}

# set_health URL healthy|flaky|patchy|down|slow
set_health() {
    curl -fsS --noproxy '*' -X POST "$1/health/$2"
}

# requests_to URL: prints how many requests a stand-in has had.
requests_to() {
    curl -fsS --noproxy '*' "$1/requests"
}
