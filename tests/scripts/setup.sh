#!/usr/bin/env bash
# tools/setup.sh on a make-believe system: its PATH holds stand-ins for apt, dpkg, sudo and Meson.
# shellcheck source=tests/support/tap.sh
source "$BALLAST_SOURCE/tests/support/tap.sh"

stub() {
    { echo "#!$BASH" && cat; } >"$system/bin/$1"
    chmod +x "$system/bin/$1"
}

# Installing a server enables it, and starts it unless the policy forbids, as Debian's scripts do.
stub_apt() {
    stub apt-get <<'END'
echo "apt-get $*" >>"$DPKG_ROOT/calls"
[[ " $* " == *' install '* ]] || exit "${UPDATE_STATUS:-0}"
for package in "$@"; do
    [[ $package == -* ]] && continue
    server=${package%-light}
    if [[ $server =~ ^(caddy|haproxy|nginx|prometheus|redis-server)$ &&
        ! -e $DPKG_ROOT/installed/$server ]]; then
        touch "$DPKG_ROOT"/{installed,etc/init.d,enabled,enabled_at_runlevel}/"$server"
        policy=$DPKG_ROOT/usr/sbin/policy-rc.d
        if [[ ! -x $policy ]] || "$policy" --quiet "$server.service" start; then
            touch "$DPKG_ROOT"/{running,ever_ran}/"$server"
        fi
    fi
    touch "$DPKG_ROOT/installed/$package"
done
exit "${INSTALL_STATUS:-0}"
END
    stub dpkg-query <<'END'
[[ -e $DPKG_ROOT/installed/${!#} ]] && echo 'installed '
END
}

new_system() {
    system=$(mktemp -d -p "$scratch")
    mkdir -p "$system"/{bin,usr/sbin,etc/init.d,installed,enabled,enabled_at_runlevel,running,ever_ran}
    touch "$system/calls"
    local tool
    for tool in cat chmod dirname env rm tail tee touch; do
        ln -s "$(command -v "$tool")" "$system/bin/"
    done
    stub_apt
    # shellcheck disable=SC2016 # the stand-ins expand these
    {
        stub id <<<'echo "${USER_ID:-0}"'
        stub sudo <<<'echo "sudo $*" >>"$DPKG_ROOT/calls"; exec "$@"'
        stub meson <<<'echo "meson $*" >>"$DPKG_ROOT/calls"; echo "ERROR: no libfoo"; exit "${MESON_STATUS:-0}"'
        stub ninja <<<true
        stub invoke-rc.d <<<'rm -f "$DPKG_ROOT/running/$2"'
        stub systemctl <<<'rm -f "$DPKG_ROOT/enabled/$3"'
        stub update-rc.d <<<'rm -f "$DPKG_ROOT/enabled_at_runlevel/$1"'
    }
}

# Runs the script, which must exit with the given status. Its output goes to $system/said.
setup_exits() {
    local status=0
    PATH=$system/bin DPKG_ROOT=$system BALLAST_BUILD=$system/build \
        "$BASH" "$BALLAST_SOURCE/tools/setup.sh" "${@:2}" >"$system/said" 2>&1 || status=$?
    cat "$system/said"
    ((status == $1))
}

holds() {
    [[ $(cd "$system/$1" && echo *) == "${2:-*}" ]]
}

never_called() {
    ! grep -e "$1" "$system/calls"
}

installs_only_what_is_missing() {
    new_system
    setup_exits 0 tests
    rm "$system"/installed/{jq,check}
    : >"$system/calls"
    setup_exits 0 tests
    grep -x 'Installing with apt: check jq' "$system/said"
    grep -e '--no-install-recommends --no-remove check jq$' "$system/calls"
}

a_second_run_leaves_apt_alone() {
    new_system
    setup_exits 0 ci
    : >"$system/calls"
    USER_ID=1000 setup_exits 0 ci
    never_called 'apt-get\|sudo'
}

the_demo_installs_no_server_or_test_tool() {
    new_system
    setup_exits 0 demo
    test -e "$system/installed/libmicrohttpd-dev"
    never_called 'nginx\|haproxy\|caddy\|redis\|prometheus\|check\|clang\|golang'
}

another_flavour_of_libcurl_will_do() {
    new_system
    touch "$system/installed/libcurl4-gnutls-dev"
    setup_exits 0
    never_called libcurl
}

no_server_is_left() {
    holds running
    holds enabled
    holds enabled_at_runlevel
}

new_servers_never_start() {
    new_system
    INSTALL_STATUS=$1 setup_exits "$1" tests
    holds etc/init.d 'caddy haproxy nginx prometheus redis-server'
    holds ever_ran
    holds usr/sbin
    no_server_is_left
}

the_users_own_server_is_left_alone() {
    new_system
    touch "$system"/{installed,etc/init.d,enabled,enabled_at_runlevel,running}/nginx
    setup_exits 0 tests
    test -e "$system/installed/nginx-light"
    holds running nginx
    holds enabled nginx
    holds enabled_at_runlevel nginx
}

the_administrators_policy_stays() {
    new_system
    stub policy <<<'exit 0'
    cp "$system/bin/policy" "$system/usr/sbin/policy-rc.d"
    setup_exits 0 tests
    cmp "$system/bin/policy" "$system/usr/sbin/policy-rc.d"
    holds ever_ran 'caddy haproxy nginx prometheus redis-server'
    no_server_is_left
}

sudo_is_for_those_who_are_not_root() {
    new_system
    setup_exits 0 demo
    never_called sudo
    USER_ID=1000 setup_exits 0 tests
    grep '^sudo .*apt-get .*install' "$system/calls"
    never_called 'sudo meson'
}

without_sudo_it_names_the_packages() {
    new_system
    rm "$system/bin/sudo"
    USER_ID=1000 setup_exits 1 demo
    grep 'no sudo.*libmicrohttpd-dev' "$system/said"
    never_called .
}

a_failed_update_does_not_stop_the_install() {
    new_system
    UPDATE_STATUS=100 setup_exits 0
    test -e "$system/installed/meson"
}

without_apt_it_lists_and_configures() {
    new_system
    rm "$system/bin/apt-get"
    setup_exits 0 tests
    grep 'libcurl 7.87 or later' "$system/said"
    grep '^meson setup .*-Dfleet=enabled .*-Dtests=enabled' "$system/calls"
}

a_failed_configuration_says_why() {
    new_system
    MESON_STATUS=1 setup_exits 1
    grep 'no libfoo' "$system/said"
}

listing_and_wrong_usage_change_nothing() {
    new_system
    setup_exits 0 --list bench
    grep golang-go "$system/said"
    setup_exits 2 tset
    grep '"tset" is not a set' "$system/said"
    never_called .
}

check "installs only what is missing, and says so" installs_only_what_is_missing
check "a second run leaves apt alone" a_second_run_leaves_apt_alone
check "the demo installs no server or test tool" the_demo_installs_no_server_or_test_tool
check "another flavour of libcurl will do" another_flavour_of_libcurl_will_do
check "new servers never start, and are disabled" new_servers_never_start 0
check "the same when apt fails half way" new_servers_never_start 100
check "the user's own server is left alone" the_users_own_server_is_left_alone
check "the administrator's start policy stays" the_administrators_policy_stays
check "sudo is for those who are not root" sudo_is_for_those_who_are_not_root
check "without sudo it names the packages" without_sudo_it_names_the_packages
check "a failed update does not stop the install" a_failed_update_does_not_stop_the_install
check "without apt it lists what is needed, and configures" without_apt_it_lists_and_configures
check "a failed configuration says why" a_failed_configuration_says_why
check "listing and wrong usage change nothing" listing_and_wrong_usage_change_nothing
finish
