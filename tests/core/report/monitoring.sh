#!/usr/bin/env bash
# A real Prometheus, with the example's rules, scrapes the example service through an outage.
# shellcheck disable=SC2317 # `check` calls the functions
# shellcheck source=tests/support/tap.sh
. "${BALLAST_SOURCE:?}/tests/support/tap.sh"
# shellcheck source=examples/support/launch.sh
. "$BALLAST_SOURCE/examples/support/launch.sh"

monitoring=$BALLAST_SOURCE/examples/monitoring
stock='' replica='' service='' prometheus=''

eventually() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < deadline)) || return
        sleep 0.1
    done
}

find_prometheus() {
    prometheus=$(sed -n 's|.*"Listening on" address=\([0-9.:]*\).*|http://\1|p' "$scratch/prometheus.log")
    [[ $prometheus ]]
}

# The example's own settings, but for the port and the pace.
start_prometheus() {
    sed -e "s|127.0.0.1:8080|${service#http://}|" -e 's|interval: 5s|interval: 1s|' \
        -e "s|alerts.yml|$monitoring/&|" "$monitoring/prometheus.yml" >"$scratch/prometheus.yml"
    background prometheus --config.file="$scratch/prometheus.yml" --web.listen-address=127.0.0.1:0 \
        --storage.tsdb.path="$scratch/data" >"$scratch/prometheus.log" 2>&1
    eventually find_prometheus
}

# api PATH JQ_TEST [CURL_ARGUMENTS...]
api() {
    curl -fsSG "$prometheus/api/v1/$1" "${@:3}" | jq -e ".data | $2"
}

has_data() {
    api query 'any(.result[]; .value[1] != "NaN")' --data-urlencode "query=$1"
}

make_ten_calls() {
    curl --no-progress-meter --parallel --parallel-immediate -H 'X-Request-Id: order "7"' \
        "$service/stock?[1-10]" >/dev/null
}

set_both() {
    set_health "$stock" "$1" && set_health "$replica" "$1"
}

status_shows() {
    curl -fsS "$service/status" | jq -e ".dependencies.stock | $1"
}

call_until_status_shows() {
    make_ten_calls && status_shows "$1"
}

rules_pass_their_tests() {
    promtool check config --lint-fatal "$monitoring/prometheus.yml"
    promtool test rules "$BALLAST_SOURCE/tests/core/report/alerts_test.yml"
}

each_alert_is_tested_and_documented() {
    local alert alerts
    mapfile -t alerts < <(sed -n 's/.*- alert: //p' "$monitoring/alerts.yml")
    ((${#alerts[@]}))
    for alert in "${alerts[@]}"; do
        grep -qw "$alert" "$BALLAST_SOURCE/tests/core/report/alerts_test.yml"
        grep -qw "$alert" "$BALLAST_SOURCE/docs/on-call.md"
    done
}

a_healthy_service_raises_nothing() {
    eventually has_data 'ballast_calls_reached_total == 0'
    eventually call_until_status_shows '.totals.ok >= 20'
    eventually has_data 'ballast:errors:ratio2m == 0'
    api alerts '.alerts == []'
    status_shows '.alert.level == "none" and [.endpoints[].healthy] == [true, true]'
}

retries_are_seen() {
    set_both flaky
    make_ten_calls
    eventually has_data 'ballast:retries:ratio2m > 0'
}

an_outage_fires_the_red_alerts() {
    set_both down
    eventually call_until_status_shows '.breaker.openings > 0'
    status_shows '.alert.level == "red" and .breaker.trip == "failures" and .last_failure.status == 503'
    local alert
    for alert in BallastBreakerOpen BallastErrorRate; do
        eventually has_data "ALERTS{alertname='$alert',alertstate='firing',dependency='stock'}"
    done
    api rules '[.groups[].rules[].health] | unique == ["ok"]'
}

# As Grafana fills them in when "All" is chosen.
dashboard_queries() {
    jq -r "$1" "$monitoring/dashboard.json" |
        sed -E 's/[$](job|dependency)/.*/g; s/[$]__rate_interval/5m/g'
}

every_dashboard_query_returns_data() {
    local query queries
    mapfile -t queries < <(dashboard_queries '.. | .expr? // empty')
    ((${#queries[@]} >= $(jq '.panels | length' "$monitoring/dashboard.json")))
    for query in "${queries[@]}"; do
        api query_range 'any(.result[].values[]; .[1] != "NaN")' --data-urlencode "query=$query" \
            -d "start=$((EPOCHSECONDS - SECONDS))" -d "end=$((EPOCHSECONDS + 1))" -d step=1
    done
    mapfile -t queries < <(dashboard_queries '.templating.list[] | select(.type == "query").query')
    ((${#queries[@]}))
    for query in "${queries[@]}"; do
        [[ $query =~ ^label_values\((.*),\ (.*)\)$ ]]
        api "label/${BASH_REMATCH[2]}/values" 'length > 0' --data-urlencode "match[]=${BASH_REMATCH[1]}"
    done
}

the_metrics_pass_promtool() {
    curl -fsS "$service/metrics" | promtool check metrics
}

recovery_is_seen_and_logged() {
    set_both healthy
    eventually call_until_status_shows '.breaker.state == "closed"'
    eventually has_data 'ballast_breaker_state{state="closed"} == 1'
    tail -n +2 "$scratch/service.log" | jq -se '
        any(.event == "gave_up" and .trace_id == "order \"7\"") and
        any(.event == "alert_changed" and .level == "red") and
        any(.event == "breaker_changed" and .to == "closed")'
}

launch stock "${EXAMPLE_STAND_IN:?}" || exit
launch replica "$EXAMPLE_STAND_IN" || exit
launch service "${EXAMPLE_MONITORED:?}" "$stock $replica" || exit
start_prometheus || exit

for name in rules_pass_their_tests each_alert_is_tested_and_documented \
    a_healthy_service_raises_nothing retries_are_seen an_outage_fires_the_red_alerts \
    every_dashboard_query_returns_data the_metrics_pass_promtool recovery_is_seen_and_logged; do
    check "$name" "$name"
done
finish
