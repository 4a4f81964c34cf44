#!/usr/bin/env bash
# The example service, retuned while it serves.
# shellcheck source=tests/support/tap.sh
source "$BALLAST_SOURCE/tests/support/tap.sh"
# shellcheck source=examples/support/launch.sh
source "$BALLAST_SOURCE/examples/support/launch.sh"
cd "$scratch" || exit
cp "$BALLAST_SOURCE/examples/retuned.yaml" deps.yaml

stock='' shop='' shop_pid=''
launch stock "$EXAMPLE_STAND_IN"
BALLAST_STOCK_URL=$stock BALLAST_STOCK_BREAKER_FAILURES=off launch shop "$EXAMPLE_RETUNED" deps.yaml

ask() {
    curl -fsS "$shop/$1"
}

# Edits the file with sed, and waits until the service has logged one more such line.
edit() {
    local before tick
    before=$(grep -c "$2" shop.log) || true
    sed -i "$1" deps.yaml
    for ((tick = 0; tick < 600; tick++)); do
        (($(grep -c "$2" shop.log) > before)) && return
        sleep 0.05
    done
    return 1
}

attempts_of_one_call() {
    local before
    before=$(requests_to "$stock")
    ask stock >/dev/null
    echo $(($(requests_to "$stock") - before))
}

serves_from_the_file() {
    "$BALLAST" check --strict deps.yaml
    ask stock | jq -e '.in_stock == 12'
}

observes_from_the_file() {
    set_health "$stock" down
    edit 's/^\( *\)max_retries: 2.*/&\n\1observe: on\n\1inject_delay: 1ms/' reloaded
    (($(attempts_of_one_call) == 1))
    ask status | jq -e 'any(.. | objects; .observing and .injecting)'
    edit '/observe: on/d; /inject_delay/d' reloaded
    ask status | jq -e 'any(.. | objects; .observing or .injecting) | not'
}

takes_new_retries() {
    set_health "$stock" down
    (($(attempts_of_one_call) == 3))
    edit 's/max_retries: 2/max_retries: 0/' reloaded
    (($(attempts_of_one_call) == 1))
}

keeps_serving_through_a_mistake() {
    edit 's/max_retries: 0/max_retrys: 2/' 'kept the old settings'
    grep 'deps.yaml:9: stock: unknown key "max_retrys"' shop.log
    ask status | grep 'max_retrys'
    (($(attempts_of_one_call) == 1))
}

is_forced_open_from_the_file() {
    set_health "$stock" healthy
    edit 's/max_retrys: 2/breaker_force: open/' reloaded
    (($(attempts_of_one_call) == 0))
    ask stock | jq -e '.in_stock == null'
    edit '/breaker_force/d' reloaded
    ask stock | jq -e '.in_stock == 12'
}

for name in serves_from_the_file observes_from_the_file takes_new_retries \
    keeps_serving_through_a_mistake is_forced_open_from_the_file; do
    check "$name" "$name"
done
kill "$shop_pid"
wait "$shop_pid"
check stops_cleanly test $? = 0
finish
