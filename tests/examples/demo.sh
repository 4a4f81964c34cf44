#!/usr/bin/env bash
# shellcheck source=tests/support/tap.sh
source "$BALLAST_SOURCE/tests/support/tap.sh"
cd "$scratch" || exit

plays_to_the_end() {
    "$BALLAST_SOURCE/examples/demo.sh" --quick >timeline
    grep ' 0 unanswered' timeline
}

# shows PHASE PATTERN
shows() {
    cat timeline
    grep -E "^ *[0-9]+s  $1 +$2" timeline
}

is_plain_and_narrow() {
    ! grep -E '[[:cntrl:]]|.{81}' timeline
}

check "every call is answered" plays_to_the_end
check "healthy calls are ok" shows healthy '\.{16} +16  closed$'
check "a rush is limited" shows rush '\.+L'
check "flaky calls are retried" shows flaky '[.]*r.* closed$'
check "failing calls get the fallback, until the breaker opens" shows down 'F+.*closed -> OPEN$'
check "then calls are cut off" shows down '[F#]*##'
check "a probe closes the breaker" shows recovered '#*\.+ .*probe ok -> closed$'
check "a lost replica costs only retries" shows '1 is lost' '\.*r[.r]* +[0-9]+  closed$'
check "an overloaded service is sent what it can serve" shows overloaded '[.r#FS]*(\.S|S\.)'
check "in a pipe it is plain text, 80 columns wide" is_plain_and_narrow
finish
