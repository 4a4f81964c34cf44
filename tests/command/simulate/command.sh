#!/usr/bin/env bash
# `ballast simulate`, as a user runs it.
# shellcheck disable=SC2317,SC2016 # the functions are called by name; jq has its own variables
# shellcheck source=tests/support/tap.sh
source "$BALLAST_SOURCE/tests/support/tap.sh"
cd "$scratch" || exit

outage() {
    "$BALLAST" simulate --scenario outage --rate 100 --clients 2 --fault-at 1s --fault-for 4s \
        --duration 10s "$@"
}

json_has_the_policy_on_top_and_the_variants_below() {
    outage --json --vs max_retries=0,breaker_failures=off | jq -e '
        .calls > 900 and .calls == .ok + .degraded + .failed and .attempts > 0
        and .amplification > 1 and .p99_ms > 0 and .recovery_ms > 0
        and [.variants[].name] == ["no guard", "plain retries", "max_retries=0,breaker_failures=off"]
        and (.variants[0] | del(.name)) == (.variants[2] | del(.name))'
}

never_is_null() {
    outage --json --set breaker_open=1m | jq -e 'has("recovery_ms") and .recovery_ms == null'
    outage --set breaker_open=1m | grep '^ballast .* never$'
}

a_seed_fixes_the_output() {
    outage --seed 7 --report a.html >a
    outage --seed 7 --report b.html >b
    outage --seed 8 >c
    cmp a b
    cmp a.html b.html
    [[ $(<a) != "$(<c)" ]]
}

terminal_output_fits_80_columns() {
    for scenario in steady flaky blip outage hang overload brownout surge slowdown mix herd \
        replica restart tail route tenant all; do
        "$BALLAST" simulate --scenario $scenario --rate 20/s --high-priority 10% >shown
        jq -eRn '[inputs | length] | max <= 80 and length > 15' shown
    done
}

the_scoreboard_has_every_scenario_and_marks_each_loss() {
    printf 'dependencies:\n  stock: {breaker_open: 1m}\n' >deps.yaml
    local settings=(--config deps.yaml --set max_retries=0 --rate 50)
    "$BALLAST" simulate --scenario all "${settings[@]}" --json >all.json
    "$BALLAST" simulate --scenario all "${settings[@]}" --report all.html >shown
    "$BALLAST" simulate --scenario outage "${settings[@]}" --json >outage.json
    jq -e --slurpfile outage outage.json '(.scenarios | length) == 16
        and .scenarios[3] == $outage[0] and any(.losses[]; . == "outage")
        and .losses == [.scenarios[] | select(. as {$scenario} | [., .variants[0]]
            | map(if $scenario == "tenant" then .others else . end)
            | (.[1].ok - .[0].ok) / .[0].calls > 0.01).scenario]' \
        all.json
    [[ $(awk '/LOSS$/ { print $1 }' shown) == "$(jq -r '.losses[]' all.json)" ]]
    grep -E '^steady +100% +100% +100% +- +1.00x +-$' shown
    (($(grep -c '<details' all.html) == 16))
}

an_overload_shows_goodput_the_queue_and_the_limit() {
    local surge=(simulate --scenario surge --set preset=internal --fault-for 10s --duration 25s)
    "$BALLAST" "${surge[@]}" --high-priority 10% --json | jq -e '
        .goodput > 0.7 and .queued > 0 and .too_busy > 0 and .too_busy <= .failed
        and (.high_priority.calls / .calls | . > 0.09 and . < 0.11)
        and .high_priority_limited.calls > 0 and .high_priority_limited.calls < .high_priority.calls
        and all(.variants[]; .goodput < 0.2 and .queued + .too_busy == 0)'
    "$BALLAST" "${surge[@]}" --report surge.html | grep -E '^ +goodput +queued +too busy$'
    grep '<title>Adaptive limit' surge.html
    outage --json | jq -e 'has("goodput") and .goodput == null'
    outage --report outage.html >shown
    if grep -E 'goodput|Adaptive limit' shown outage.html; then false; fi
}

only_ballast_keeps_off_an_ill_replica() {
    outage --replicas 4 --ill 1 --fault-at 0s --fault-for 10s --json | jq -e '
        .ok == .calls and .amplification < 1.05 and .imbalance > 0.9
        and (.variants[0] | .imbalance < 0.01 and (.failed / .calls | . > 0.24 and . < 0.26))'
    "$BALLAST" simulate --scenario restart --rate 100 --json |
        jq -e '.failed == 0 and (.variants[0].failed / .calls | . > 0.07 and . < 0.1)'
}

an_ill_route_and_a_noisy_tenant_are_counted_apart() {
    outage --ill-route 20% --json | jq -e '.culprit.ok < 5 and (.variants[0]
        | (.culprit.calls / (.culprit.calls + .others.calls) | . > 0.15 and . < 0.25)
        and .others.ok == .others.calls and .culprit.amplification == 1 and .failed == .culprit.calls)'
    local tenant=(simulate --scenario tenant --rate 200 --fault-at 1s --duration 5s)
    "$BALLAST" "${tenant[@]}" --vs tenant_rate_limit=2/s --json 2>complaint | jq -e '
        (.culprit.calls / .others.calls | . > 4.5 and . < 5.6)
        and (.variants[2] | .others.ok == .others.calls and .culprit.amplification < 0.05)'
    [[ ! -s complaint ]]
    "$BALLAST" "${tenant[@]}" --report tenant.html 2>complaint |
        grep -E '^ +others +culprit +its load +its recovery$'
    grep 'no limit for a tenant' complaint
    grep '<b>others</b>' tenant.html
    if outage | grep others; then false; fi
}

hedges_are_made_only_if_they_are_set() {
    "$BALLAST" simulate --scenario tail --rate 100 --clients 1 --vs hedge_after=50ms --json | jq -e '
        .attempts == .calls and .p99_ms > 400
        and (.variants[2] | .hedges > 0 and .attempts == .calls + .hedges and .p99_ms < 100)'
    outage --set hedge_after=1ms --failures 50% --json | jq -e '.hedges > 0 and .calls == .ok + .failed'
}

a_fallback_in_the_settings_file_degrades_calls() {
    printf 'dependencies:\n  stock: {fallback_body: "{}"}\n  other: {}\n' >deps.yaml
    outage --config deps.yaml --dep stock --json |
        jq -e '.failed == 0 and .degraded > 300 and .variants[0].degraded == 0'
    outage --config deps.yaml --dep other --vs 'fallback_body={"a":1,"b":2}' --json |
        jq -e '.degraded == 0 and .variants[2].degraded == .failed'
}

the_report_stands_alone_and_keeps_text_as_text() {
    printf 'dependencies:\n  "<script>a&b": {}\n' >deps.yaml
    outage --config deps.yaml --dep '<script>a&b' --report page.html --chart chart.svg \
        --vs $'fallback_body=</svg><img src=x>\e[2J\xff' >shown
    grep -F '&#60;script&#62;a&#38;b' page.html
    grep -F '&#60;/svg&#62;&#60;img src=x&#62;?[2J?' chart.svg
    for chart in 'Calls a second' 'Server load' Latency Breakers; do
        grep "<title>$chart" page.html
    done
    if grep -E '<script|<img|<link|href=|url\(|nan' page.html chart.svg || grep $'\e' shown; then false; fi
}

no_password_is_shown() {
    local change
    for change in proxy=http://me:s3cret@127.0.0.1 redis://:s3cret@127.0.0.1 \
        rate_store=redis://:s3cret@127.0.0.1 rate_limit=redis://:s3cret@127.0.0.1; do
        outage --vs $change --report secret.html || true
    done >shown 2>&1
    grep -F 'proxy=http://***@127.0.0.1' secret.html
    grep 'rate_store is not simulated' shown
    [[ $(grep -hv '^+' shown secret.html) != *s3cret* ]]
}

only_a_store_that_is_set_gets_a_warning() {
    outage --set rate_store=redis://127.0.0.1:1 --set rate_limit=9/s --set rate_replicas=2 2>&1 |
        grep -E 'not simulated|this build'
    [[ $(outage --set rate_store=off 2>&1) != *'not simulated'* ]]
}

no_calls_give_no_figures() {
    outage --rate 0 | grep -E '^ballast( +-){8}$'
}

a_trace_is_replayed() {
    jq -nc 'range(100) | {time: (1000 + . / 10), duration_ms: 20,
        status: (if . % 10 == 3 then 503 else 200 end)}' >trace.jsonl
    "$BALLAST" simulate --trace trace.jsonl --json | jq -e '
        .calls == 100 and .ok == 100 and .attempts == 110
        and .variants[0].ok == 90 and .variants[0].p99_ms == 20'
    "$BALLAST" simulate --trace trace.jsonl --scenario steady --json |
        jq -e '.calls > 500 and .calls < 700 and .ok == .calls and .p99_ms == 20'
}

the_chart_in_the_docs_is_current() {
    "$BALLAST" simulate --scenario overload --set preset=internal --chart overload.svg
    cmp overload.svg "$BALLAST_SOURCE/docs/overload.svg"
}

the_table_in_the_docs_is_current() {
    local page=$BALLAST_SOURCE/docs/tuning.md textbook scenario figure stated words rows=0
    textbook=$(sed -n 's/^    --vs //p' "$page")
    while IFS='|' read -r _ scenario figure stated; do
        read -ra words <<<"${scenario//\`/}"
        "$BALLAST" simulate --scenario "${words[@]}" --vs "$textbook" >shown
        [[ $stated == "$(awk -v figure="${figure// /}" '
            /degraded/ { for (i = 1; i <= NF; i++) if ($i == figure) back = NF - i }
            /%.*%.*%/ && !done { printf " %s |", $(NF - back) }
            /^$/ && back != "" { done = 1 }' shown)" ]]
        rows=$((rows + 1))
    done < <(sed -n '/^| SCENARIO/,/^$/{/^| `/p}' "$page")
    ((rows == 8))
}

the_output_in_the_docs_is_current() {
    for scenario in outage all; do
        sed -n "/^\$ ballast simulate --scenario $scenario$/,/^\`/{/^[\$\`]/!p}" \
            "$BALLAST_SOURCE/docs/tuning.md" >stated
        [[ -s stated ]]
        "$BALLAST" simulate --scenario $scenario >shown
        head -n "$(wc -l <stated)" shown | diff - stated
    done
    local flags='--scenario tenant --vs tenant_rate_limit=5/s'
    sed -n "\|^\$ ballast simulate $flags$|,/^\`/{/^[\$\`.]/!p}" "$BALLAST_SOURCE/docs/tuning.md" >stated
    # shellcheck disable=SC2086 # several words
    "$BALLAST" simulate $flags | grep -A 5 'its recovery' | diff - stated
}

the_docs_list_every_miss() {
    diff <(sed -n '/ misses\[\] = /,/^}/s/^    {"\(.*\)", \(.*\)},$/| \1 | \2 |/p' \
        "$BALLAST_SOURCE/tests/command/simulate/promises.c") \
        <(sed -n '/^| case | floor/,/^$/p' "$BALLAST_SOURCE/docs/tuning.md" | sed '1,2d;$d')
}

refused() {
    local expected=$1 status=0
    shift
    "$BALLAST" simulate "$@" >out 2>err || status=$?
    ((status == 2))
    grep -F -- "$expected" err
    [[ ! -s out ]]
}

mistakes_are_named() {
    echo '{"time":1.5,"duration_ms":1,"status":200}' >one.jsonl
    refused 'one of steady, flaky'
    refused 'did you mean "outage"' --scenario outgae
    refused 'put --scenario' outage
    refused '--clients' --scenario steady --clients 0
    refused '--rate' --scenario steady --rate fast
    refused 'with %' --scenario flaky --failures 20
    refused 'over a billion calls' --scenario steady --rate 1000000 --duration 1h
    refused 'raise --duration' --scenario outage --duration 5s
    refused 'did you mean "max_retries"' --scenario herd --vs max_retrys=1
    refused 'KEY=VALUE' --scenario herd --vs jitter
    refused 'breaker_open_max' --scenario herd --vs breaker_open=5s,breaker_open_max=1s
    refused '--replicas' --scenario steady --replicas 257
    refused '--replicas is only 3' --scenario replica --ill 4
    refused '--surge' --scenario surge --surge 0.5
    refused 'need one scenario' --scenario all --vs max_retries=1
    refused 'need --trace' --scenario herd --format nginx
    refused 'add --scenario' --trace one.jsonl --rate 5
    refused 'is the trace itself' --trace one.jsonl --report ./one.jsonl
    refused 'cannot read missing.jsonl' --trace missing.jsonl
}

an_injected_failure_is_no_load() {
    "$BALLAST" simulate --scenario flaky --rate 20 --set inject_failure_rate=100% --json |
        jq -e '.calls > 0 and .attempts == 0 and .amplification == 0'
}

a_report_that_cannot_be_written_fails() {
    local status=0
    outage --report no/such/folder.html 2>err || status=$?
    ((status == 1))
    grep 'cannot write no/such/folder.html' err
}

for name in json_has_the_policy_on_top_and_the_variants_below never_is_null \
    a_seed_fixes_the_output terminal_output_fits_80_columns \
    the_scoreboard_has_every_scenario_and_marks_each_loss \
    an_overload_shows_goodput_the_queue_and_the_limit \
    an_ill_route_and_a_noisy_tenant_are_counted_apart \
    only_ballast_keeps_off_an_ill_replica hedges_are_made_only_if_they_are_set \
    a_fallback_in_the_settings_file_degrades_calls the_report_stands_alone_and_keeps_text_as_text \
    no_password_is_shown only_a_store_that_is_set_gets_a_warning no_calls_give_no_figures \
    a_trace_is_replayed the_chart_in_the_docs_is_current the_table_in_the_docs_is_current \
    the_output_in_the_docs_is_current the_docs_list_every_miss \
    an_injected_failure_is_no_load mistakes_are_named a_report_that_cannot_be_written_fails; do
    check "$name" "$name"
done
finish
