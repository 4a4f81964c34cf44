#!/usr/bin/env bash
# The man page and the completion say what each command's --help does.
# shellcheck source=tests/support/tap.sh
source "$BALLAST_SOURCE/tests/support/tap.sh"
# shellcheck source=tools/ballast/completion.sh
source "$BALLAST_SOURCE/tools/ballast/completion.sh"
cd "$scratch" || exit
cp "$BALLAST_SOURCE/tests/config/sample.yaml" .
page=$BALLAST_SOURCE/tools/ballast/ballast.1
sed -E 's/\\f[BIR]//g; s/\\-/-/g' "$page" >page.txt
mapfile -t commands < <("$BALLAST" --help | awk '/^  / { print $1 }')

flags_in() {
    grep -oE '(^| )--?[a-zA-Z][-a-z]*' | tr -d ' ' | sort -u
}

flags_in_help() {
    "$BALLAST" "$1" --help | grep -oE '^  -[-a-zA-Z]+(, -[-a-z]+)?' | flags_in
}

# The tags of the paragraphs under that heading.
flags_in_page() {
    awk -v heading="$1" '/^\.S[HS] / { inside = $2 == heading }
        inside && previous == ".TP"; { previous = $0 }' page.txt | flags_in
}

compopt() {
    echo "option:$2"
}

# What Tab offers at the end of "ballast WORDS...".
offers() (
    set +ex
    COMP_WORDS=("$BALLAST" "$@")
    COMP_CWORD=$#
    _ballast "$BALLAST" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    printf '%s\n' "${COMPREPLY[@]}" | grep . | sort
)

the_page_has_each_command() {
    ((${#commands[@]} >= 4))
    diff <(printf '%s\n' "${commands[@]}") <(sed -n 's/^\.SS //p' page.txt)
    [[ -z $(groff -man -Tascii -ww -z "$page" 2>&1) ]]
}

the_page_has_the_flags_of() {
    flags_in_help "$1" | grep -x -e --set
    diff <(flags_in_help "$1") <({ flags_in_page OPTIONS && flags_in_page "$1"; } | sort)
}

completion_has_the_flags_of() {
    diff <(flags_in_help "$1" | grep -e ^--) <(offers "$1" --)
    [[ $(offers "${1:0:3}") == "$1" ]]
}

both_have_the_scenarios_and_formats() {
    "$BALLAST" simulate --help >help.txt
    sed -n '/^  --scenario/,/^  --trace/p' help.txt | grep -oE '[a-z]+:' | tr -d : | sort >scenarios
    grep -x herd scenarios
    diff scenarios <(offers simulate --scenario '')
    sed -nE 's/^  --format NAME +(.*) \(.*/\1/p' help.txt | sed 's/, \| or /\n/g' | sort >formats
    diff formats <(offers tune --format '')
    diff <(sort scenarios formats) <(sed -n 's/^One of \(.*\)\./\1/p' page.txt |
        sed 's/, \| and /\n/g' | sort)
}

completion_knows_keys_names_and_files() {
    [[ $(offers fetch --set max_ret) == $'option:nospace\nmax_retries=' ]]
    [[ $(offers fetch --config sample.yaml --dep s) == $'search\nstock' ]]
    [[ $(offers fetch --config = sample.yaml --dep = p) == payments ]]
    [[ $(offers check sample.yaml --dep r) == reports ]]
    [[ $(offers check '') == option:default && $(offers fetch -o '') == option:default ]]
    [[ -z $(offers check --user-wait '') && $(offers check --strict '') == option:default ]]
}

a_name_stays_text_on_the_command_line() {
    echo 'dependencies: {"a b;*": }' >odd.yaml
    [[ $(offers check odd.yaml --dep a) == 'a\ b\;\*' ]]
}

for name in the_page_has_each_command both_have_the_scenarios_and_formats \
    completion_knows_keys_names_and_files a_name_stays_text_on_the_command_line; do
    check "$name" "$name"
done
for command in "${commands[@]}"; do
    check "the_page_has_the_flags_of $command" the_page_has_the_flags_of "$command"
    check "completion_has_the_flags_of $command" completion_has_the_flags_of "$command"
done
finish
