# shellcheck shell=bash disable=SC2154 # builds.sh, tap.sh and launch.sh set them
# What the release left in files and in Redis: settings, traces and the shared bucket.

# Gathers the release's own samples, and files that its command writes now.
gather_files() {
    local ballast=$builds/released/bin/ballast seeds=$released_source/tests/fuzz/seeds
    mkdir "$scratch"/{settings,traces}

    cp "$seeds"/trace/{caddy,envoy,nginx,record} "$released_source/tests/report/events.jsonl" \
        "$scratch/traces"
    jq -nc '{start_time: 1.5, duration: 20} + ({response_code: 200}, {response_code: 404,
        response_flags: "NR"})' >"$scratch/traces/no_route"
    set_health "$stock" flaky
    "$ballast" fetch --record "$scratch/traces/recorded" --repeat 40 --set base_delay=1ms "$stock"
    set_health "$stock" healthy

    cd "$scratch/settings" || return
    cp "$OLDPWD/tests/release/settings.yaml" "$released_source"/{examples,tests/config}/*.yaml .
    cp "$seeds/settings_file/json" json.yaml
    cp "$seeds/settings_file/merges" merges.yaml
    "$ballast" tune "$scratch/traces/recorded" --user-wait 3s >tuned.yaml
    openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -keyout key.pem -out certificate.pem
}

settings_read_by() {
    local file
    for file in "$scratch"/settings/*.yaml; do
        BALLAST_STOCK_MAX_DELAY=2m on "$1" "$released_build/settings" "$file" |
            sed "s|^|${file##*/}: |"
    done
}

traces_read_by() {
    local file
    for file in "$scratch"/traces/*; do
        "$builds/$1/bin/ballast" simulate --trace "$file" --json |
            jq -r --arg file "${file##*/}" \
                '.trace | tostream | select(length == 2) | "\($file): \(.[0] | join(".")) = \(.[1])"'
    done
}

# The release took nginx's " : " for a retry, and a reply that Envoy made itself for an answer.
corrected_traces() {
    traces_read_by "$1" | if [[ $1 == released ]]; then
        sed -E -e 's/^(nginx: calls) = 2$/\1 = 3/' -e '/^no_route: skipped = /d' \
            -e 's/^(no_route: (attempts|calls|answers)) = 2$/\1 = 1/'
    else
        cat
    fi
}

redis() {
    redis-cli -s "$scratch/redis.sock" "$@"
}

start_redis() {
    local tick
    background redis-server --port 0 --unixsocket "$scratch/redis.sock" --dir "$scratch" --save '' \
        >"$scratch/redis.log"
    for ((tick = 0; tick < 600; tick++)); do
        redis ping &>/dev/null && return
        sleep 0.05
    done
    return 1
}

# take_token BUILD KEY: prints how many requests that build's command was allowed, 1 or 0.
take_token() {
    local before
    before=$(requests_to "$stock")
    "$builds/$1/bin/ballast" fetch --set "rate_store=unix://$scratch/redis.sock" \
        --set "rate_key=$2" --set rate_replicas=2 --set rate_limit=1/h --set rate_burst=10 \
        --set rate_max_wait=10s "$stock" >&2 || true
    echo $(($(requests_to "$stock") - before))
}

# The first build makes the bucket, which starts with one token. It is given four more, and the two
# builds take turns until both are refused. A process that is alone gets no token in that time.
bucket_faults() {
    local key=$1-$2 hour=3600000000000 granted build
    granted=$(take_token "$1" "$key")
    redis hincrby "ballast:quota:$key" credit $((4 * hour)) >&2
    for build in "$2" "$1" "$2" "$1" "$2" "$1"; do
        granted+=$(take_token "$build" "$key")
    done
    [[ $granted == 1111100 ]] || echo "the turns were granted $granted, not 1111100"
}
