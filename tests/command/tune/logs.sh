#!/usr/bin/env bash
# Logs as people have them: in several files, compressed, and with several upstreams.
# shellcheck disable=SC2317,SC2016 # the functions are called by name; jq has its own variables
# shellcheck source=tests/support/tap.sh
source "$BALLAST_SOURCE/tests/support/tap.sh"
cd "$scratch" || exit

# 5% of calls fail, 1% time out, and a few go to an upstream that is hardly used. They are sparse,
# which keeps the searches short.
jq -nc 'range(600) | (. % 20 == 7) as $fails | (. % 100 == 9) as $hangs | {
    start_time: ((1700000000 + . * 20 | todate[:-1]) + ".\(1000 + . % 20 * 50 | tostring[1:])Z"),
    response_code: (if $fails then 503 elif $hangs then 504 else 200 end),
    response_flags: (if $hangs then "UT" else "-" end),
    duration: (if $hangs then 5000 elif . % 3 == 0 then 400 + . % 97 else 20 + . % 31 end),
    upstream_cluster: "outbound|80||\(if . % 100 == 1 then "rare" elif . % 3 == 0 then "pay"
        else "stock" end).svc.cluster.local"}' >istio.json
jq -r '"[\(.start_time)] \"GET / HTTP/1.1\" \(.response_code) \(.response_flags) via_upstream - \"-\" 0 9"
    + " \(.duration) 1 \"-\" \"app\" \"id\" \"a\" \"10.2.0.1:80\" \(.upstream_cluster) - - - - -"' \
    istio.json >istio.log
echo 'dependencies: {pay: {rate_limit: 70/s}, other: {}}' >mine.yaml
"$BALLAST" tune istio.log --config mine.yaml --user-wait 9s --report each.html >each.yaml 2>each.err

replayed() {
    "$BALLAST" simulate --json --trace "$@"
}

refused() {
    local expected=$1 status=0
    shift
    "$BALLAST" tune "$@" >out 2>err || status=$?
    ((status == 2))
    grep -F -- "$expected" err
    [[ ! -s out ]]
}

each_busy_upstream_gets_a_section() {
    "$BALLAST" check each.yaml --strict --user-wait 9s --json | jq -e '.dependencies
        | keys == ["pay", "stock"] and .pay.settings.rate_limit == 70'
    [[ $(grep -o 'answers take [0-9]*ms' each.yaml | paste -s) == *' 50ms'*' 496ms' ]]
    grep -x '# Left out: rare, with 6 of the 100 answers needed.' each.yaml
    grep -Fx '  # The log calls it outbound|80||pay.svc.cluster.local.' each.yaml
    grep -F 'mine.yaml has no dependency "stock"' each.err
    [[ $(grep -o '<summary>[a-z]*' each.html | paste -s) == $'<summary>stock\t<summary>pay' ]]
}

the_same_traffic_as_json_gives_the_same_proposal() {
    "$BALLAST" tune istio.json --config mine.yaml --user-wait 9s | cmp - each.yaml
}

a_rollout_in_progress_does_not_change_the_proposal() {
    "$BALLAST" tune istio.log --dep rare >plain.yaml
    "$BALLAST" tune istio.log --dep rare --set observe=on --set inject_failure_rate=50% \
        --set inject_delay=2s >observed.yaml
    grep 'observe and inject_\* settings are left out' observed.yaml
    grep -v 'observe and inject_' observed.yaml | cmp - plain.yaml
}

json_lists_the_sections_and_what_was_left_out() {
    { grep -v stock istio.json && head -n 1 istio.json | jq -c 'del(.upstream_cluster)'; } |
        "$BALLAST" tune - --json | jq -e '
        (.dependencies | map_values(.upstream)) == {pay: "outbound|80||pay.svc.cluster.local"}
        and .left_out == [{name: "rare", attempts: 6, answers: 6}, {name: null, attempts: 1, answers: 1}]'
}

one_upstream_can_be_chosen() {
    replayed istio.log --dep rare | jq -e '.trace.calls == 6'
    replayed istio.log --field upstream=response_code --dep 504 | jq -e '.trace.timed_out == 6 and .calls == 6'
    replayed istio.log 2>err | jq -e '.trace.calls == 600'
    grep -F 'taking 3 upstreams as one: stock, pay, rare' err
    head -n 50 istio.log | refused 'no upstream has enough traffic' -
    grep 'Left out: stock' err
}

files_may_come_in_any_order_and_any_wrapping() {
    replayed istio.log >whole.json
    split -n r/4 istio.log part.
    { head -n 50 part.aa | gzip && tail -n +51 part.aa | gzip; } >a.gz
    jq -Rc '{log: (. + "\n"), stream: "stdout", time: "2023-11-14T22:13:20Z"}' part.ab >b
    sed 's/^/2023-11-14T22:13:20.1Z stdout F /' part.ac >c
    : >empty
    gzip <part.ad | replayed c - a.gz empty b | cmp - whole.json
    replayed part.ad --trace b a.gz c | cmp - whole.json
}

skipped_lines_are_reported_with_their_file() {
    printf '\nwhat\n' >odd.log
    replayed istio.log odd.log 2>err
    grep -F '2 files: skipped 1 line (line 2 of odd.log)' err
}

a_cut_gzip_file_is_read_as_far_as_it_goes() {
    gzip <istio.log | head -c 2000 >cut.gz
    zcat cut.gz >unpacked || true
    replayed cut.gz 2>err | jq -e --argjson whole "$(wc -l <unpacked)" \
        '.trace | .calls == $whole and .cut_files == 1'
    tr -d , <err | grep -F "cut.gz: its gzip data is cut short; read $(grep -c '' unpacked) lines ($(wc -c <unpacked) bytes"
}

bad_files_get_their_cause() {
    { gzip <istio.log | head -c -8 && printf 'not sum.'; } >damaged.gz
    refused 'damaged.gz: its gzip data proved to be damaged after' damaged.gz
    refused './istio.log is given twice' istio.log ./istio.log
    gzip <istio.log >istio.log.gz
    refused 'istio.log.gz begins with the same requests as istio.log' istio.log istio.log.gz
    head -n 150 istio.log | refused 'istio.log begins with the same requests as standard input' - istio.log
    refused 'no line has the field "cluster" that --match names (the fields are start_time, method,' \
        istio.log --match response_code=200 --match cluster=pay
    refused '(the fields are time, http.host, http.code)' - --match http.hots=a <<<'{"time": 1, "http": {"host": "a"}}
        {"time": 2, "http": {"code": 200}}'
    refused "check the field's value" istio.log --match upstream_cluster=pay
    refused 'cannot read missing.log' istio.log missing.log
    refused 'is the trace itself' istio.log istio.json --report istio.json
    refused 'give the --log-format that wrote it' - <<<'1.500 200 0.020'
    refused 'log_format timed' istio.log --log-format combined
    refused 'log_format timed' istio.log --log-format '$msec $status'
    refused 'keep the shell from expanding' istio.log --log-format ' - [] ""'
    refused 'a variable that --field names' istio.log --log-format '$msec $status' --field duration=x:s
    refused 'max_retrys' istio.log --set max_retrys=1
}

for name in each_busy_upstream_gets_a_section the_same_traffic_as_json_gives_the_same_proposal \
    json_lists_the_sections_and_what_was_left_out one_upstream_can_be_chosen \
    files_may_come_in_any_order_and_any_wrapping skipped_lines_are_reported_with_their_file \
    a_rollout_in_progress_does_not_change_the_proposal \
    a_cut_gzip_file_is_read_as_far_as_it_goes bad_files_get_their_cause; do
    check "$name" "$name"
done
finish
