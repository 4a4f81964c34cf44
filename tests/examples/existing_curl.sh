#!/usr/bin/env bash
# shellcheck source=tests/examples/services.sh
source "$BALLAST_SOURCE/tests/examples/services.sh"
launch stock "$EXAMPLE_STAND_IN" || exit
echo "one anchor" >invoice

# when HEALTH STATUSES
when() {
    set_health "${stock:?}" "$1" || return
    "$EXAMPLE_EXISTING_CURL" "$stock/anchor" invoice >said
    cat said
    [[ $(grep ': status' said | paste -sd' ') == "$2" ]]
}

check "a healthy service takes all three" \
    eventually when healthy 'get: status 200 form: status 200 upload: status 200'
check "a flaky one's GET is retried, and its upload is not" \
    eventually when flaky 'get: status 200 form: status 200 upload: status 503'
check "only the upload's error page is shown" test "$(grep -c unavailable said)" = 1
finish
