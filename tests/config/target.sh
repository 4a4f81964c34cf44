#!/usr/bin/env bash
# How --config, --dep, the environment and --set reach a command that makes calls.
# shellcheck source=tests/support/tap.sh
source "$BALLAST_SOURCE/tests/support/tap.sh"
# shellcheck source=examples/support/launch.sh
source "$BALLAST_SOURCE/examples/support/launch.sh"
cd "$scratch" || exit
stock=''
launch stock "$EXAMPLE_STAND_IN"
set_health "$stock" down >/dev/null
printf '%s\n' "defaults: {url: '$stock', base_delay: 1ms, max_retries: 1}" dependencies: \
    ' stock: {max_retries: 2}' >one.yaml
cat one.yaml - <<<' search:' >two.yaml

attempts() {
    { "$BALLAST" fetch --json "$@" || true; } | jq .attempts
}

refused() {
    local message=$1 status=0
    shift
    "$BALLAST" fetch "$@" / 2>err || status=$?
    ((status == 2))
    grep -F -- "$message" err
}

each_source_wins_over_the_last() {
    (($(attempts --config two.yaml --dep search /) == 2))
    (($(attempts --config two.yaml --dep stock /) == 3))
    export BALLAST_STOCK_MAX_RETRIES=3
    (($(attempts --config two.yaml --dep stock /) == 4))
    (($(attempts --set max_retries=0 --config two.yaml --dep stock /) == 1))
}

a_lone_dependency_needs_no_name() {
    (($(attempts --config one.yaml /) == 3))
    refused 'choose one with --dep' --config two.yaml
}

the_environment_applies_with_no_file() {
    (($(BALLAST_DEFAULT_MAX_RETRIES=0 attempts "$stock") == 1))
    (($(BALLAST_STOCK_MAX_RETRIES=0 attempts --dep stock "$stock") == 1))
}

wrong_settings_stop_it_before_any_request() {
    local before
    before=$(requests_to "$stock")
    refused 'did you mean "stock"' --config two.yaml --dep stok
    refused 'did you mean "fallback_body"' --config one.yaml --set fallback_bdy=x
    BALLAST_STOCK_RETRIES=1 refused BALLAST_STOCK_RETRIES --config one.yaml
    cat one.yaml - <<<' tls: {ca_file: missing.pem}' >tls.yaml
    refused 'tls.yaml:4: tls: ca_file: cannot read' --config tls.yaml --dep tls
    (($(requests_to "$stock") == before))
}

for name in each_source_wins_over_the_last a_lone_dependency_needs_no_name \
    the_environment_applies_with_no_file wrong_settings_stop_it_before_any_request; do
    check "$name" "$name"
done
finish
