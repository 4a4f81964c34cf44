#!/usr/bin/env bash
# Follows the README and the getting-started page as a reader would, on an installed Ballast.
#
# A block is saved as a file if the sentence before it ends with the file's name, as in "as `app.c`:".
# In a `console` block, each line that starts with "$ " is run, and must succeed and print the lines
# that follow it. Among those, "..." stands for any text.
# shellcheck source=tests/install/outside.sh
source "$BALLAST_SOURCE/tests/install/outside.sh"
install_from "$BALLAST_BUILT" || exit
launch stock "$EXAMPLE_STAND_IN" || exit
PATH=$prefix/bin:$PATH

# The page's programs must also be free of warnings.
cc() {
    command cc -std=c11 -Wall -Wextra -Werror "$@"
}

# Writes the page's files, and step-N.command and step-N.expected for each of its commands.
take_apart() {
    sed "s|http://127.0.0.1:8081|${stock:?}|" "$1" | awk '
        /^```/ && kind { kind = name = ""; next }
        /^```/ { kind = $0; if (kind == "```c" && !name) exit 1; next }
        !kind && NF { name = match($0, /as `[^`]+`:$/) ? substr($0, RSTART + 4, RLENGTH - 6) : "" }
        kind && name { print > name }
        kind == "```console" && sub(/^\$ /, "") {
            step = sprintf("step-%02d", ++steps)
            print > (step ".command")
            printf "" > (step ".expected")
            next
        }
        kind == "```console" { print > (step ".expected") }'
}

# follow PAGE
follow() {
    local page step printed pattern program
    page=$(realpath "$1")
    cd "$(mktemp -d -p "$scratch")" || return
    take_apart "$page"
    for program in *.c; do
        grep -qF "cc $program " step-*.command || return
    done
    for step in step-*.command; do
        printed=$(set +x && eval "$(<"$step")" 2>&1) || return
        pattern=$(sed -E 's/[][*?\\()]/\\&/g; s/\.\.\./*/g' "${step%.command}.expected")
        # shellcheck disable=SC2053 # it is a pattern
        [[ $printed == $pattern ]] || return
    done
}

# spoiled SED_SCRIPT: the README, so changed, cannot be followed.
spoiled() {
    sed "$1" "$BALLAST_SOURCE/README.md" >spoiled.md
    ! follow spoiled.md
}

check "the README's program works" follow "$BALLAST_SOURCE/README.md"
check "the getting-started page works" follow "$BALLAST_SOURCE/docs/getting-started.md"
check "a program that does not compile is noticed" spoiled 's/ballast_http_get/ballast_get/'
check "wrong output is noticed" spoiled 's/^ok: /degraded: /'
finish
