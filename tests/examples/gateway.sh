#!/usr/bin/env bash
# shellcheck source=tests/examples/services.sh
source "$BALLAST_SOURCE/tests/examples/services.sh"
launch stock "$EXAMPLE_STAND_IN" && launch price "$EXAMPLE_STAND_IN" 0 '{"cents": 4900}' &&
    launch reviews "$EXAMPLE_STAND_IN" 0 '["Heavy."]' &&
    launch gateway "$EXAMPLE_GATEWAY" "${stock:?}" "${price:?}" "${reviews:?}" || exit

# when STOCK_HEALTH PRICE_HEALTH REVIEWS_HEALTH, the parts are STOCK PRICE REVIEWS
when() {
    set_health "$stock" "$1"
    set_health "$price" "$2"
    set_health "$reviews" "$3"
    eventually page_is "${gateway:?}" "[.stock, .price, .reviews | [.outcome, .data]] == [$4, $5, $6]"
}

all_are_answered() {
    many_at_once "$gateway" >pages
    jq -se 'length == 20 and all(keys == ["price", "reviews", "stock"])' pages
}

stock_ok='["ok", {in_stock: 12}]'
price_ok='["ok", {cents: 4900}]'
reviews_ok='["ok", ["Heavy."]]'
check "healthy dependencies fill the page" \
    when healthy healthy healthy "$stock_ok" "$price_ok" "$reviews_ok"
check "flaky ones do too" when flaky flaky flaky "$stock_ok" "$price_ok" "$reviews_ok"
check "one that is down degrades alone" \
    when down healthy healthy '["degraded", {in_stock: null}]' "$price_ok" "$reviews_ok"
check "one with no fallback fails alone" \
    when healthy down healthy "$stock_ok" '["failed", null]' "$reviews_ok"
check "a slow one degrades alone" \
    when healthy healthy slow "$stock_ok" "$price_ok" '["degraded", []]'
check "many requests at once are all answered" all_are_answered
check "all recover" when healthy healthy healthy "$stock_ok" "$price_ok" "$reviews_ok"
stop_in_mid_request "$gateway" "${gateway_pid:?}" "$stock"
check "it stops cleanly in mid-request" test "$exit_status" = 0
finish
