# shellcheck shell=bash
# For the tests of the HTTP examples.
# shellcheck source=tests/support/tap.sh
source "$BALLAST_SOURCE/tests/support/tap.sh"
# shellcheck source=examples/support/launch.sh
source "$BALLAST_SOURCE/examples/support/launch.sh"
cd "$scratch" || exit

# The examples' timeouts are short, so on a busy machine even a healthy dependency can miss one.
eventually() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < deadline)) || return
        sleep 0.05
    done
}

# page_is URL JQ_CONDITION: the reply is a 200 that meets it. Its headers are left in ./headers.
page_is() {
    curl -fsS --max-time 60 -D headers -o page "$1" && cat page && jq -e "$2" page
}

# many_at_once URL: prints the replies to 20 requests that are made together.
many_at_once() {
    curl -fsS --max-time 60 --parallel --parallel-immediate -o 'many-#1' "$1/?[1-20]" && cat many-*
}

has_had_more_than() {
    (($(requests_to "$1") > $2))
}

# stop_in_mid_request URL PID DEPENDENCY_URL: leaves the service's exit status in $exit_status.
stop_in_mid_request() {
    local before
    before=$(requests_to "$3")
    set_health "$3" slow
    background curl -s -o /dev/null "$1"
    eventually has_had_more_than "$3" "$before"
    kill "$2"
    wait "$2"
    # shellcheck disable=SC2034 # for the caller
    exit_status=$?
}
