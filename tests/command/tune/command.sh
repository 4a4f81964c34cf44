#!/usr/bin/env bash
# `ballast tune`, as a user runs it.
# shellcheck disable=SC2317,SC2016 # the functions are called by name; jq has its own variables
# shellcheck source=tests/support/tap.sh
source "$BALLAST_SOURCE/tests/support/tap.sh"
cd "$scratch" || exit

# Answers take 20 to 119 ms; 5% of attempts fail at once, and 2% time out after 5 s.
jq -nc 'range(2000) | {time: (1700000000 + . / 20)} +
    if . % 20 == 7 then {duration_ms: 2, status: 503, verdict: "transient"}
    elif . % 50 == 9 then {duration_ms: 5000, status: 0, verdict: "transient"}
    else {duration_ms: (20 + . * 37 % 100), status: 200, verdict: "success"} end' >trace.jsonl

# A search takes a while, so several checks share these.
odd_settings=(--set preset=internal --set jitter=none --set max_delay=10ms --set rate_limit=900/s
    --set url=http://me:s3cret@127.0.0.1 --set 'fallback_body={}' --set breaker_slow_call=150ms
    --set tenant_rate_limit=90/s)
"$BALLAST" tune trace.jsonl --user-wait 3s --json >tuned.json
head -n 30 trace.jsonl | jq -c '.dependency = "<b>: #\"x\" é"' |
    "$BALLAST" tune - --user-wait 500ms "${odd_settings[@]}" --report short.html >short.yaml

the_proposal_follows_the_answers_and_not_the_timeouts() {
    jq -e '.settings | .total_timeout == 1000 and .attempt_timeout > 200 and .attempt_timeout < 400
        and .max_retries >= 2 and .base_delay >= 50 and .max_concurrent >= 9' tuned.json
    jq -e '.trace.timed_out == 40 and .trace.p99_ms < 121' tuned.json
}

every_value_has_its_evidence() {
    jq -e '(.settings | keys) == (.evidence | keys) and all(.evidence[]; length > 10)
        and (.evidence.attempt_timeout | test("p99.9 of 1,860 answers is 11[89]ms"))
        and (.evidence.max_retries | contains("7% of attempts failed"))
        and (tostring | contains("too short") | not)' tuned.json
}

it_is_better_than_before() {
    jq -e '.before.p99_ms > 5000 and .after.p99_ms < 600 and .after.ok >= 1998
        and .scenarios.outage.after.amplification <= .scenarios.outage.before.amplification' tuned.json
}

its_figures_are_those_that_simulate_prints() {
    "$BALLAST" simulate --trace trace.jsonl --json >before.json
    jq '{dependencies: {x: (.settings | with_entries(
        if .key == "retry_budget" then .value = "\(.value * 100)%"
        elif .key | test("timeout|delay|silence|open") then .value = "\(.value)ms" else . end))}}' \
        tuned.json >tuned.yaml
    "$BALLAST" check tuned.yaml --strict --user-wait 3s
    "$BALLAST" simulate --trace trace.jsonl --config tuned.yaml --json >after.json
    for when in before after; do
        jq -e --arg when $when --slurpfile run $when.json \
            '.[$when] | del(.name) | to_entries | all(.value == $run[0][.key])' tuned.json
    done
}

the_whole_output_passes_a_strict_check_even_from_unwise_settings() {
    "$BALLAST" check short.yaml --strict --user-wait 500ms --json | jq -e '
        .dependencies["<b>: #\"x\" é"].settings
        | .total_timeout == 166 and .jitter == "full" and .rate_limit == 900 and .preset == "internal"'
    grep -E '^# trace +before' short.yaml
}

a_short_trace_is_called_short() {
    grep 'attempt_timeout: 166ms .*too short (27 of 100 answers' short.yaml
    grep 'max_retries: .*too short (3 of 20 failures' short.yaml
    grep 'max_concurrent: off .*too short' short.yaml
}

text_from_the_trace_stays_text_in_the_report() {
    grep -F '<h1>Settings for &#60;b&#62;: #&#34;x&#34; é</h1>' short.html
    (($(grep -o '<b>' short.html | wc -l) == 7)) # the page's own, in its footer
    (($(grep -c '<details' short.html) == 6))
}

a_tail_that_was_cut_off_is_not_trusted() {
    jq -nc 'range(1500) | (. * 37 % 100 * 100) as $ms | {time: (. / 4)} +
        if $ms < 8000 then {duration_ms: $ms, status: 200} else {duration_ms: 8000, status: 504} end' |
        "$BALLAST" tune - --json |
        jq -e '.settings.attempt_timeout > 8000 and any(.notes[]; contains("true tail is unknown"))'
}

a_throttled_dependency_is_not_retried_harder() {
    jq -c 'select(.status != 0) | del(.verdict)
        | if .duration_ms % 3 == 2 then .status = 429 else . end' trace.jsonl |
        "$BALLAST" tune - --user-wait 3s --json |
        jq -e '.settings.base_delay >= 200 and .settings.max_retries > 0
            and any(.notes[]; test("throttled.*set rate_limit"))'
}

a_scenario_that_gets_worse_is_noted() {
    jq -e '.scenarios.overload.after.ok < 0.9 * .scenarios.overload.before.ok
        and [.notes[] | capture("^The (?<name>[a-z]+) scenario serves").name] == ["overload"]' \
        tuned.json
}

a_sparse_trace_gets_no_timeout_that_ruins_an_overload() {
    jq -nc 'range(150) | {time: (. * 20), duration_ms: (100 + . * 37 % 100), status: 200}' |
        "$BALLAST" tune - --json |
        jq -e '.scenarios.overload.after.ok > 0.75 * .scenarios.overload.before.ok
            and (.evidence.attempt_timeout | contains("overload"))'
}

the_limit_is_turned_on_and_a_slow_call_rule_goes_only_if_it_harms() {
    jq -e '.settings.adaptive_concurrency == "on"
        and (.evidence.adaptive_concurrency | test("^goodput in an overload is [0-9.]+%"))' tuned.json
    head -n 1100 trace.jsonl >part.jsonl # too short for a max_concurrent
    "$BALLAST" tune part.jsonl --user-wait 3s --set adaptive_concurrency=off \
        --set breaker_slow_call=10ms >changed.yaml
    grep 'adaptive_concurrency: on ' changed.yaml
    grep 'breaker_slow_call: off .*was 10ms' changed.yaml
    grep 'breaker_slow_call: 150ms .*kept' short.yaml
}

tenant_limits_are_kept_and_said_to_be_untried() {
    grep 'tenant_rate_limit: 90/s .*kept' short.yaml
    grep 'tenant limits are kept' short.yaml
    if grep tenant_rate_burst short.yaml || grep tenant tuned.json; then false; fi
}

settings_that_are_left_out_are_named_but_not_shown() {
    grep -x '# Merge this into your settings, since it leaves out: url, fallback_body.' short.yaml
    [[ $(cat short.yaml short.html) != *s3cret* ]]
    jq -e 'all(.notes[]; startswith("Merge") | not)' tuned.json
}

a_trace_with_no_real_work_is_noted() {
    "$BALLAST" tune - <<<'{"time":1.5,"duration_ms":2,"status":503}' |
        grep 'No attempt in the trace succeeded'
    jq -nc 'range(200) | {time: (. * 100), duration_ms: (80 + . % 21), status: 401}' |
        "$BALLAST" tune - --json |
        jq -e 'any(.notes[]; startswith("100% of answers are rejections"))
            and .settings.attempt_timeout % 300 == 0 and (.evidence.base_delay | contains("too few"))'
}

progress_shows_only_on_a_terminal() {
    head -n 1 trace.jsonl >one.jsonl
    script -qec '"$BALLAST" tune one.jsonl >shown.yaml' /dev/null </dev/null >terminal
    grep -q 'Searching: candidate 2' terminal
    "$BALLAST" tune one.jsonl 2>&1 | cmp - shown.yaml
}

skipped_lines_are_reported() {
    { head -n 3 trace.jsonl && printf '\nwhat\nnow\n{"time":17'; } >dirty.jsonl
    "$BALLAST" simulate --trace dirty.jsonl --json 2>err |
        jq -e '.calls == 3 and .trace.skipped == {not_json: 2, cut_short: 1}'
    grep -F 'dirty.jsonl: skipped 2 lines (the first is line 5): not a JSON object' err
    grep -F 'skipped 1 line (line 7): cut short' err
}

refused() {
    local expected=$1 status=0
    shift
    "$BALLAST" tune "$@" >out 2>err || status=$?
    ((status == 2))
    grep -F -- "$expected" err
    [[ ! -s out ]]
}

a_useless_file_gets_its_cause() {
    refused 'it is empty' - </dev/null
    refused 'one object on each line' - <<<'127.0.0.1 - - "GET / HTTP/1.1" 200'
    refused 'one JSON array' <(jq -s . trace.jsonl)
    refused 'compressed' <(gzip <trace.jsonl | gzip)
    refused 'UTF-16' <(iconv -t UTF-16 trace.jsonl)
    refused '--field duration=' - <<<'{"time":1,"took":2,"status":200}'
    refused 'unit of the duration' - --field duration=took <<<'{"time":1,"took":2,"status":200}'
    refused '--field time=' - <<<'{"at":1,"duration_ms":2,"status":200}'
    refused 'left out by --match' trace.jsonl --match dependency=stock
    refused '--match dependency=NAME' --dep stock <(jq -c '.dependency = .verdict' trace.jsonl)
    refused 'Is a directory' .
}

mistakes_are_named() {
    refused 'give one trace'
    refused 'from 3ms' trace.jsonl --user-wait 0s
    refused 'nginx' trace.jsonl --format ngnix
    refused 'unknown unit "weeks"' trace.jsonl --field duration=took:weeks
    refused 'ROLE=NAME' trace.jsonl --field took
    refused 'FIELD=VALUE' trace.jsonl --match stock
    refused 'is the trace itself' trace.jsonl --report trace.jsonl
}

for name in the_proposal_follows_the_answers_and_not_the_timeouts every_value_has_its_evidence \
    it_is_better_than_before its_figures_are_those_that_simulate_prints \
    the_whole_output_passes_a_strict_check_even_from_unwise_settings a_short_trace_is_called_short \
    text_from_the_trace_stays_text_in_the_report a_tail_that_was_cut_off_is_not_trusted \
    a_throttled_dependency_is_not_retried_harder a_scenario_that_gets_worse_is_noted \
    a_sparse_trace_gets_no_timeout_that_ruins_an_overload \
    the_limit_is_turned_on_and_a_slow_call_rule_goes_only_if_it_harms \
    tenant_limits_are_kept_and_said_to_be_untried \
    settings_that_are_left_out_are_named_but_not_shown a_trace_with_no_real_work_is_noted \
    progress_shows_only_on_a_terminal skipped_lines_are_reported a_useless_file_gets_its_cause \
    mistakes_are_named; do
    check "$name" "$name"
done
finish
