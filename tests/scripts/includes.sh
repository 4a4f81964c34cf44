#!/usr/bin/env bash
# The check that includes point one way, on a small tree with one fault planted at a time.
# shellcheck disable=SC2317 # `check` calls the functions
# shellcheck source=tests/support/tap.sh
source "$BALLAST_SOURCE/tests/support/tap.sh"

# plant FILE HEADER [FILE HEADER...]
plant() {
    while (($#)); do
        mkdir -p "${1%/*}"
        echo "#include $2" >>"$1"
        shift 2
    done
}

sound_tree() {
    cd "$(mktemp -dp "$scratch")" || return
    plant lib/core/base/clock.h '<time.h>' \
        lib/core/base/clock.c '"core/base/clock.h"' \
        lib/core/base/tally.h '"core/base/clock.h"' \
        lib/core/base/window.h '"core/base/tally.h"' \
        lib/core/limiter/limiter.h '"core/base/clock.h"' \
        lib/core/guard/guard.h '"core/limiter/limiter.h"' \
        lib/core/wait/wait.c '<poll.h>' \
        lib/http/curl/socket.h '<sys/socket.h>' \
        lib/http/send.h '"http/curl/socket.h"' \
        lib/fleet/link.c '"fleet/generated.h"' \
        tools/ballast/cli.h '"core/guard/guard.h"' \
        tools/ballast/check/check.h '"cli.h"' \
        tools/ballast/main.c '"check/check.h"'
}

passes() {
    sound_tree
    [[ $("$BALLAST_SOURCE/.ci/includes.sh" .) == 'All 9 includes point one way.' ]]
}

# refuses FILE HEADER TEXT...
refuses() {
    sound_tree
    plant "$1" "$2"
    "$BALLAST_SOURCE/.ci/includes.sh" . 2>said && return 1
    cat said
    for text in "${@:3}"; do
        grep -qF "$text" said
    done
}

lower='not in a lower layer'
check "a sound tree passes" passes
check "a cycle through a .c file" refuses lib/core/base/clock.c '"core/base/window.h"' \
    cycle lib/core/base/{clock,tally,window}
check "a cycle by a bare name" refuses lib/core/base/clock.c '"tally.h"' cycle
check "an upward include" refuses lib/core/base/random.c '"core/guard/guard.h"' \
    'lib/core/base/random.c:1: includes lib/core/guard/guard.h' "$lower"
check "one module in another" refuses lib/core/retry/retrier.c '"core/limiter/limiter.h"' "$lower"
check "http in the fleet" refuses lib/fleet/link.c '"http/curl/socket.h"' "$lower"
check "a folder's own file in a layer below" refuses lib/http/curl/trust.c '"http/send.h"' "$lower"
check "the command in the library" refuses lib/config/load.c '"cli.h"' "$lower"
check "a subcommand in what they share" refuses tools/ballast/target.c '"check/check.h"' "$lower"
check "a folder with no place" refuses lib/core/new/new.c '"core/base/clock.h"' 'no order for lib/core/new'
check "a path that climbs" refuses lib/core/base/random.c '"../guard/guard.h"' 'name it from lib/'
for header in sys/socket.h netinet/in.h poll.h sys/epoll.h curl/curl.h ballast/http.h; do
    check "$header in the core" refuses lib/core/guard/chain.c "<$header>" 'no sockets and no poller'
done
check "a socket in the core's wait" refuses lib/core/wait/wait.c '<sys/socket.h>' 'no sockets'
finish
