#!/usr/bin/env bash
# Runs the examples that need only the core, and reads what they print.
# shellcheck source=tests/support/tap.sh
source "$(dirname "$0")/../../support/tap.sh"

# usage: prints PROGRAM PATTERN...   The program succeeds, and prints one line for each pattern.
prints() {
    local output IFS=$'\n'
    output=$("$1")
    shift
    [[ $output =~ ^$*$ ]]
}

check "the quick start succeeds at its third attempt" prints "$EXAMPLE_QUICKSTART" \
    '12 in stock, after 3 attempts'

check "the limiter sheds, then paces" prints "$EXAMPLE_LIMITER" \
    'message 1 sent' 'message 2 sent' 'message 3 sent' 'message 4 dropped' 'message 5 dropped' \
    'message '{6..8}' sent at [0-9]{2,} ms' 'message 9 sent at ([2-9][0-9]{2}|[0-9]{4,}) ms'

check "the breaker opens, probes and closes" prints "$EXAMPLE_BREAKER" \
    ' 2.5 s  open' ' 3.5 s  half_open' ' 3.5 s  open' ' 5.2 s  half_open' ' 5.2 s  open' \
    ' 6.8 s  half_open' ' 6.8 s  open' ' 8.4 s  half_open' ' 8.4 s  closed' \
    'the dependency was spared 55 of 100 calls'

check "the retrier waits longer each time" prints "$EXAMPLE_RETRIER" \
    'retry 1 in (1[0-9]|20) ms' 'retry 2 in ([23][0-9]|40) ms' 'retry 3 in ([4-7][0-9]|80) ms' 'done'

check "the queue serves by priority, then newest first" prints "$EXAMPLE_CONCURRENCY" \
    'report runs' 'backup waits' 'search waits' 'checkout waits' 'thumbnail waits' \
    'checkout runs' 'thumbnail runs' 'search runs' 'backup runs'

check "a lost datagram is retried, and silence falls back" prints "$EXAMPLE_DATAGRAM" \
    'call 1: ok, 1250 cents, attempts: [0-9]' 'call 2: ok, 1300 cents, attempts: [2-9]' \
    'call 3: degraded \(deadline, timeout\), 1300 cents, attempts: [1-3]'

if [[ ${EXAMPLE_INVENTORY:-} ]]; then
    check "in C++, a call is retried, falls back and throws" prints "$EXAMPLE_INVENTORY" \
        'ok after 3 attempts: 12 bolts' 'degraded after 3 attempts: 12 bolts' \
        'caught: an item needs a name'
fi

finish
