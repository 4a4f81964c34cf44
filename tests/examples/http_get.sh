#!/usr/bin/env bash
# shellcheck source=tests/examples/services.sh
source "$BALLAST_SOURCE/tests/examples/services.sh"
launch stock "$EXAMPLE_STAND_IN" || exit

# when HEALTH OUTPUT
when() {
    set_health "${stock:?}" "$1" && "$EXAMPLE_HTTP_GET" "$stock/anchor" >said && cat said &&
        [[ $(paste -sd' ' said) == "$2" ]]
}

a_bad_url_gets_no_fallback() {
    "$EXAMPLE_HTTP_GET" 'not a url' >said && return 1
    grep -x 'failed, attempts: 0' said
    grep -i url said
}

check "a healthy service answers" eventually when healthy 'ok, attempts: 1 {"in_stock": 12}'
check "a flaky one is retried" eventually when flaky 'ok, attempts: 2 {"in_stock": 12}'
check "one that is down gets the fallback" \
    eventually when down 'degraded, attempts: 4 {"in_stock": null}'
check "a bad URL gets no fallback" a_bad_url_gets_no_fallback
finish
