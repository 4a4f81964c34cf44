#!/usr/bin/env bash
# ballast check, as a person and a CI job use it.
# shellcheck source=tests/support/tap.sh
source "$BALLAST_SOURCE/tests/support/tap.sh"
cd "$scratch" || exit
cp "$BALLAST_SOURCE/tests/config/sample.yaml" .

# Runs `ballast check` with the other arguments and expects that exit status.
exits() {
    local expected=$1 status=0
    shift
    "$BALLAST" check "$@" >out 2>err || status=$?
    cat out err
    ((status == expected))
}

stock() {
    printf 'dependencies:\n  stock:\n'
    printf '    %s\n' "$@"
}

shows_values_and_origins() {
    BALLAST_STOCK_WINDOW=20s exits 0 sample.yaml --dep stock --set max_delay=9s --strict --all
    grep -E '^  max_retries +3 +preset$' out
    grep -E '^  multiplier +2 +default$' out
    grep -E '^  read_timeout +off +default$' out
    grep -E '^  proxy +\(not set\) +default$' out
    grep -E '^  breaker_open_max +2s +auto$' out
    grep -E '^  rate_burst +1 +auto$' out
    grep -E '^  preset +internal +defaults, line 7$' out
    grep -E '^  breaker_failures +3 +line 13$' out
    grep -E '^  window +20s +BALLAST_STOCK_WINDOW$' out
    grep -E '^  max_delay +9s +--set$' out
    grep -E '^  wait before retry 3 +0s to 200ms$' out
    grep -E '^  longest call +2000 ms$' out
    grep -E '^  attempts that fit +3 of 4' out
    grep -x '1 dependency, 0 warnings' out
}

shows_only_the_keys_that_were_set() {
    printf '%s\n' 'defaults: {preset: batch}' 'dependencies: {stock: {max_retries: 6}}' >few.yaml
    BALLAST_STOCK_WINDOW=20s exits 0 few.yaml --set max_delay=9s
    [[ $(sed -n '2,/^$/p' out | awk '{ print $1 }' | xargs) == 'preset max_retries max_delay window' ]]
    grep -E '^  longest call' out
    exits 0 few.yaml --all
    diff <(sed -n '2,/^$/p' out | awk 'NF { print $1 }') <("$BALLAST" check --keys | awk '{ print $1 }')
    stock | exits 0 -
    grep -F 'every key has its default' out
}

hides_a_user_in_a_name() {
    echo 'dependencies: {"https://hunter2:@shop.example": {ca_file: absent.pem}}' >named.yaml
    for format in --json --all; do
        exits 0 named.yaml "$format"
        grep -F 'https://***@shop.example' out
        [[ $(cat out err) != *hunter2* ]]
    done
}

adds_up_the_waits() {
    stock 'base_delay: 200ms' 'max_retries: 4' 'total_timeout: 5s' | exits 0 - --strict
    grep -E 'longest waits in all +3000 ms' out
    stock 'base_delay: 200ms' 'max_retries: 5' 'total_timeout: 5s' | exits 0 -
    grep -E 'longest waits in all +6200 ms' out
    grep 'warning: the longest waits add up to 6.2s, more than total_timeout, 5s' out
}

strict_fails_on_any_warning() {
    exits 0 sample.yaml --strict
    exits 1 sample.yaml --strict --user-wait 6s
    BALLAST_STOKC_WINDOW=1s exits 1 sample.yaml --strict
    grep 'warning: BALLAST_STOKC_WINDOW' err
}

prints_json() {
    exits 0 --config sample.yaml --json --user-wait 6s
    jq -e '.dependencies.stock | .worst_wait_ms == 350 and .worst_call_ms == 2000
        and .attempts_that_fit == 3 and .warnings == [] and .backoff[2].longest_ms == 200
        and .settings.base_delay == 50 and .settings.rate_limit == null and .settings.concurrency_max_wait == "auto"
        and .origins.preset == {from: "defaults", line: 7}' out
    jq -e '.dependencies.payments | (.warnings | length) == 1 and (.settings | .jitter == "full"
        and .rate_limit == 10 and .retry_budget == 0.2 and .max_response == 2097152)' out
}

hides_passwords() {
    for format in --json --strict; do
        BALLAST_STOCK_URL='https://hooks.example/hunter2?appid=hunter2' exits 0 sample.yaml "$format"
        grep -F 'https://***@payments.example/v1' out
        grep -F 'https://hooks.example/***?appid=***' out
        [[ $(cat out err) != *hunter2* ]]
    done
}

prints_lists() {
    stock 'retry_statuses: [409, 503]' 'unprocessed_statuses: []' >lists.yaml
    exits 0 lists.yaml
    grep -E '^  retry_statuses +409 503 +line 3$' out
    grep -E '^  unprocessed_statuses +none +line 4$' out
    exits 0 lists.yaml --json
    jq -e '.dependencies.stock.settings | .retry_statuses == [409, 503]
        and .unprocessed_statuses == []' out
    exits 0 lists.yaml --json --set url=http://a --set 'backup_url=http://u:pw@b http://c/?k=1'
    jq -e '.dependencies.stock.settings | .url == "http://a"
        and .backup_url == ["http://***@b", "http://c/?k=***"]' out
    exits 0 lists.yaml --json --set retry_statuses=
    jq -e '.dependencies.stock.settings.retry_statuses == null' out
}

lists_every_error() {
    stock 'max_retrys: 3' 'base_delay: 200' >bad.yaml
    exits 2 bad.yaml
    [[ ! -s out ]]
    grep '^ballast: bad.yaml:3: stock: unknown key "max_retrys"' err
    grep '^ballast: bad.yaml:4: stock: base_delay: "200" has no unit' err
    exits 2 bad.yaml --json
    jq -e '.errors | length == 2' out
}

tries_certificates() {
    mkdir -p etc
    stock 'ca_file: ca.pem' >etc/tls.yaml
    exits 0 etc/tls.yaml
    grep 'warning: etc/tls.yaml:3: stock: ca_file: cannot read .*/etc/ca.pem' err
    echo junk >etc/ca.pem
    exits 2 etc/tls.yaml
    grep 'etc/tls.yaml:3: stock: ca_file: .* is not a whole PEM file' err
}

reads_standard_input() {
    echo junk >here.pem
    stock 'ca_file: here.pem' | exits 2 -
    grep -F "(standard input):3: stock: ca_file: \"$(pwd -P)/here.pem\" is not a whole PEM" err
    exits 2 - --json <.
    jq -e '.dependencies == {} and (.errors[0] | contains("(standard input): cannot be read"))' out
}

refuses_wrong_usage() {
    exits 2
    exits 2 sample.yaml sample.yaml
    exits 2 sample.yaml --user-wait 3
    exits 2 missing.yaml
    exits 2 sample.yaml --keys
    exits 2 sample.yaml --dep stok
    grep 'did you mean "stock"' err
}

keeps_odd_text_as_text() {
    printf '%s\n' 'dependencies: {"a\e[2J\"\nb": {fallback_body: "\e]0;x\a\x9b"}}' >odd.yaml
    exits 0 odd.yaml
    [[ $(cat out) != *$'\e'* && $(cat out) != *$'\x9b'* ]]
    exits 0 odd.yaml --json
    jq -e '.dependencies | has("a\u001b[2J\"\nb")' out
}

lists_the_keys() {
    exits 0 --keys
    grep -E '^max_retries +4$' out
    grep -E '^rate_store +\(not set\)$' out
    exits 0 --keys --json
    jq -e '.base_delay == 200 and .jitter == "full" and has("rate_store")' out
}

for name in shows_values_and_origins adds_up_the_waits strict_fails_on_any_warning prints_json \
    hides_passwords lists_every_error tries_certificates reads_standard_input refuses_wrong_usage \
    keeps_odd_text_as_text prints_lists lists_the_keys shows_only_the_keys_that_were_set \
    hides_a_user_in_a_name; do
    check "$name" "$name"
done
finish
