#!/usr/bin/env bash
# A suite that no meson.build lists, or that a condition leaves out, would otherwise never be missed.
# shellcheck source=tests/support/tap.sh
source "$BALLAST_SOURCE/tests/support/tap.sh"
cd "$BALLAST_SOURCE/tests" || exit

every_suite_is_listed() {
    meson introspect --tests "$BALLAST_BUILT" | jq --raw-output '.[].name' >"$scratch/listed"
    echo command/tune/traefik >>"$scratch/listed" # .ci/conda_forge.sh runs it
    grep -rlE --include='*.c' --include='*.cpp' --include='*.sh' '^(TEST(_[A-Z]+)?\(|finish$)' -- * |
        sed -E 's/\.(c|cpp|sh)$//' >"$scratch/written"
    grep -x core/guard/chain "$scratch/written"
    ! grep -vxFf "$scratch/listed" "$scratch/written"
}

check "every suite is listed" every_suite_is_listed
finish
