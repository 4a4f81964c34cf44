#!/usr/bin/env bash
# Real services in a chain: edge -> orders -> stock.
# shellcheck source=tests/examples/services.sh
source "$BALLAST_SOURCE/tests/examples/services.sh"
export LC_ALL=C

# On a busy machine, the preset's timeouts would add retries of their own.
patient=(attempt_timeout=1m total_timeout=1m base_delay=1ms)

launch stock "$EXAMPLE_STAND_IN" || exit

# start_chain [SETTING...]: new services in front of stock. The settings are for orders.
start_chain() {
    launch orders "$EXAMPLE_CHAIN" orders "${stock:?}" "${patient[@]}" "$@" &&
        launch edge "$EXAMPLE_CHAIN" edge "${orders:?}" "${patient[@]}"
}

# down_is_reached_four_times URL
down_is_reached_four_times() {
    local before
    set_health "$stock" down
    before=$(requests_to "$stock")
    test "$(curl -sS -o /dev/null -D headers -w '%{http_code}' "$1")" = 503
    test $(($(requests_to "$stock") - before)) = 4
    grep -i '^X-Should-Retry: false' headers
}

nearly_all_are_ok() {
    local before
    set_health "$stock" patchy
    before=$(requests_to "$stock")
    curl -sS -o /dev/null -w '%{http_code}\n' "${edge:?}/?[1-500]" >statuses
    sort statuses | uniq -c
    (($(grep -c 200 statuses) >= 495 && $(requests_to "$stock") - before > 590))
}

trace_is_passed_on() {
    local parent=00-0123456789abcdef0123456789abcdef-0123456789abcdef-01
    set_health "$stock" healthy
    curl -fsS -H "traceparent: $parent" "$edge"
    tail -n 3 orders.log | grep -F "trace $parent"
    curl -fsS -H "traceparent: ff${parent#00}" -H 'Grpc-Timeout: -1m' "$edge"
    tail -n 3 orders.log | grep -F "trace none"
}

no_time_means_no_call() {
    : >edge.log
    test "$(curl -sS -o /dev/null -w '%{http_code}' -H 'Grpc-Timeout: 0m' "$edge")" = 504
    test ! -s edge.log
}

# count_late EDGE_URL: stock hangs, and the edge has half a second. Sets $late to how many attempts
# began after that. It fails if the run proves nothing: orders never retried, or a busy machine held
# its request up for most of the 5% that a deadline leaves for travel.
count_late() {
    : >edge.log
    : >orders.log
    set_health "$stock" slow
    curl -sS -o /dev/null -H 'Grpc-Timeout: 500m' "$1"
    grep -q attempt orders.log && eventually grep -q reply orders.log || return
    late=$(awk '$2 == "edge" && $3 == "request" { deadline = $1 + $5 }
        $2 == "edge" && $3 == "attempt" && !sent { sent = $1 }
        $2 == "orders" && $3 == "request" { requests++; travel = $1 - sent }
        $2 == "orders" && $3 == "attempt" { retried += $4 > 1 }
        $3 == "attempt" { late += $1 > deadline }
        END { print late
              exit !(retried && requests == 1 && travel >= 0 && travel < (deadline - sent) / 25) }
        ' edge.log orders.log)
}

# The first run that proves anything decides.
none_is_late() {
    eventually count_late "$edge" && ((late == 0))
}

some_are_late() {
    eventually count_late "${deaf:?}" && ((late > 0))
}

# With equal timeouts, orders has time for one attempt, so the retries are the edge's.
a_hang_is_retried_by_one_layer() {
    local before
    set_health "$stock" slow
    before=$(requests_to "$stock")
    test "$(curl -sS -o /dev/null -w '%{http_code}' "${hasty:?}")" = 504 &&
        test $(($(requests_to "$stock") - before)) = 4
}

one_command_shows_it() {
    "$BALLAST_SOURCE/examples/chain.sh" >shown && cat shown &&
        grep -q '< HTTP/1.1 200' shown && grep -q '< X-Should-Retry: false' shown &&
        grep -q 'reached stock: 0' shown
}

start_chain || exit
check "when the last fails one request in five, the edge is 99% ok" nearly_all_are_ok
check "a trace is passed on, and bad headers are ignored" trace_is_passed_on
check "a request whose time has run out makes no call" no_time_means_no_call
check "when the last is down, it gets max_retries + 1 requests" down_is_reached_four_times "$edge"

start_chain && launch outer "$EXAMPLE_CHAIN" outer "$edge" "${patient[@]}" &&
    launch outermost "$EXAMPLE_CHAIN" outermost "${outer:?}" "${patient[@]}" || exit
check "it gets no more through four layers" down_is_reached_four_times "${outermost:?}"

start_chain breaker_failures=off retry_budget=off &&
    launch hasty "$EXAMPLE_CHAIN" edge "$orders" attempt_timeout=200ms total_timeout=1m \
        base_delay=1ms breaker_failures=off retry_budget=off || exit
check "nor when it hangs" eventually a_hang_is_retried_by_one_layer

start_chain attempt_timeout=40ms max_retries=20 max_delay=1ms breaker_failures=off retry_budget=off ||
    exit
check "no attempt begins after the edge's deadline" none_is_late
launch edge "$EXAMPLE_CHAIN" edge "$orders" "${patient[@]}" send_deadline=off && deaf=$edge || exit
check "some do if the deadline is not sent" some_are_late

check "one command starts a chain and shows it" eventually one_command_shows_it
finish
