# shellcheck shell=bash disable=SC2034,SC2154 # run.sh shares its variables
# The release's own programs, unrebuilt: its examples, and suites that use only the public API.
suites=(
    http/{faults,download,requests,hooks,stale}
    config/{watch,environment,review}
    report/{http,json,prometheus}
    guard/{chain,gates,policy,quota,run,system}
    limiter/limiter retry/retrier time/clock
)
example_scripts=(
    report/monitoring examples/{demo,gateway,storefront,http_get} config/retuned fleet/programs
    guard/examples
)
examples=(
    breaker datagram demo gateway http_get limiter monitored quickstart retrier retuned
    shared_quota storefront support/stand_in
)
programs=("${suites[@]/\//_}")
programs=("${programs[@]/#/tests/}" "${examples[@]/#/examples/}")

# run_programs BUILD NAME...: leaves each suite's or script's output in $scratch/BUILD.
run_programs() (
    local example name
    export BALLAST_SOURCE=$released_source BALLAST_BUILT=$released_build
    export BALLAST=$builds/released/bin/ballast
    for example in "${examples[@]}"; do
        name=${example##*/}
        export "EXAMPLE_${name^^}=$released_build/examples/$example"
    done

    mkdir "$scratch/$1"
    cd "$released_build" || exit
    for name in "${@:2}"; do
        (($(jobs -rp | wc -l) < $(nproc) * 4)) || wait -n
        run_program "$1" "$name" &
    done
    wait
)

run_program() {
    local program=tests/${2/\//_}
    [[ -e $program ]] || program=$released_source/tests/$2.sh
    on "$1" timeout 300 "$program" >"$scratch/$1/${2/\//_}" 2>&1
}

# failures_of BUILD NAME: all that outdated.txt does not expect.
failures_of() {
    local log=$scratch/$1/${2/\//_} outdated
    outdated=$(sed -n "s|^$2 ||p" tests/release/outdated.txt | xargs | tr ' ' '|')
    grep '^not ok ' "$log" | grep -vE "^not ok ($outdated) " || true
    if ! grep -q '^ok ' "$log" || ! grep -qE '^1\.\.[0-9]+$' "$log"; then
        tail "$log"
        echo "$2 did not run to its end"
    fi
}

# Prints each library of Ballast's that a program would load from elsewhere than that build.
other_libraries() {
    local program
    for program in "${programs[@]}" settings; do
        [[ $program == */stand_in ]] && continue # it is no user of Ballast
        on "$1" ldd "$released_build/$program" | grep libballast >"$scratch/loaded"
        grep -vF "=> $builds/$1/lib/" "$scratch/loaded" || true
    done
}
