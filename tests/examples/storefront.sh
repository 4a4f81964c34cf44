#!/usr/bin/env bash
# One service through one story: each check starts where the last one ended.
# shellcheck source=tests/examples/services.sh
source "$BALLAST_SOURCE/tests/examples/services.sh"
launch stock "$EXAMPLE_STAND_IN" && launch shop "$EXAMPLE_STOREFRONT" "${stock:?}" || exit

stock_is_unknown() {
    set_health "$stock" down
    page_is "${shop:?}" '.freshness == "unknown" and .stock == {in_stock: null}'
    grep -i '^Cache-Control: no-store' headers
}

stock_is_live() {
    set_health "$stock" healthy
    eventually page_is "$shop" '.freshness == "live" and .stock.in_stock == 12'
    ! grep -i X-Degraded headers
}

every_thread_shows_the_last_known() {
    set_health "$stock" down
    many_at_once "$shop" >pages
    jq -se 'length == 20 and all(.freshness == "last known" and .stock.in_stock == 12)' pages
}

cut_off() {
    page_is "$shop" '.freshness == "last known"' && grep -i '^X-Degraded: breaker_open' headers
}

refuses_port() {
    "$EXAMPLE_STOREFRONT" "$stock" "$1" 2>said && return 1
    grep -F "$2" said
}

check "with no reply to remember, stock is unknown" stock_is_unknown
check "a healthy dependency gives live stock" stock_is_live
check "while it is down, every thread shows the last known" every_thread_shows_the_last_known
check "the breaker opens, and the page says so" eventually cut_off
check "it recovers" stock_is_live
check "a port in use is refused" refuses_port "${stock##*:}" 'is it in use?'
check "a port out of range is refused" refuses_port 65536 '"65536" is not a port'
stop_in_mid_request "$shop" "${shop_pid:?}" "$stock"
check "it stops cleanly in mid-request" test "$exit_status" = 0
finish
