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
    if [[ $server =~ ^(caddy|haproxy|nginx|postgresql|prometheus|redis-server)$ &&
        ! -e $DPKG_ROOT/installed/$server ]]; then
        touch "$DPKG_ROOT"/{installed,enabled}/"$server" "$DPKG_ROOT/lib/systemd/system/$server.service"
        [[ $server == caddy ]] || touch "$DPKG_ROOT"/{etc/init.d,enabled_at_runlevel}/"$server"
        policy=$DPKG_ROOT/usr/sbin/policy-rc.d
        if [[ ! -x $policy ]] || "$policy" --quiet "$server.service" start; then
            touch "$DPKG_ROOT"/{running,ever_ran}/"$server"
        fi
    fi
    touch "$DPKG_ROOT/installed/$package"
done
[[ ${INSTALL_STATUS:-0} == 0 ]] || rm "$DPKG_ROOT"/installed/* # unpacked, but not configured
exit "${INSTALL_STATUS:-0}"
END
    stub apt-cache <<'END'
[[ $(<"$DPKG_ROOT/calls") == *' update'* ]] || exit 0 # a new system has no lists yet
offer=$(cat "$DPKG_ROOT/offered/$2" 2>/dev/null || echo 99.0-1)
printf '%s:\n  Installed: (none)\n  Candidate: %s\n' "$2" "$offer"
END
    stub dpkg-query <<'END'
[[ ${!#} == *'['* ]] && printf 'not-installed ' # a pattern also lists packages that are only known
compgen -G "$DPKG_ROOT/installed/${!#}" >/dev/null && echo 'installed '
END
}

new_system() {
    system=$(mktemp -d -p "$scratch")
    mkdir -p "$system"/{bin,usr/sbin,etc/init.d,installed,enabled,enabled_at_runlevel,running,ever_ran}
    mkdir -p "$system"/{lib/systemd/system,offered,in_use}
    touch "$system/calls"
    local tool
    for tool in cat chmod dirname env rm sed sort tail tee touch; do
        ln -s "$(command -v "$tool")" "$system/bin/"
    done
    stub_apt
    # shellcheck disable=SC2016 # the stand-ins expand these
    {
        stub id <<<'echo "${USER_ID:-0}"'
        stub sudo <<<'echo "sudo $*" >>"$DPKG_ROOT/calls"; exec "$@"'
        stub meson <<<'[[ $1 == --version ]] && exec cat "$DPKG_ROOT/in_use/meson"
            echo "meson $*" >>"$DPKG_ROOT/calls"; echo "ERROR: no libfoo"; exit "${MESON_STATUS:-0}"'
        stub ninja <<<'[[ $1 != --version ]] || cat "$DPKG_ROOT/in_use/ninja"'
        stub pkg-config <<<'cat "$DPKG_ROOT/in_use/$2"'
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
    holds etc/init.d 'haproxy nginx postgresql prometheus redis-server'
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

the_users_own_postgresql_is_left_alone() {
    new_system
    touch "$system"/installed/postgresql-17 "$system"/{etc/init.d,enabled,running}/postgresql
    setup_exits 0 tests
    never_called postgresql
    holds running postgresql
    holds enabled postgresql
}

the_administrators_policy_stays() {
    new_system
    stub policy <<<'exit 0'
    cp "$system/bin/policy" "$system/usr/sbin/policy-rc.d"
    setup_exits 0 tests
    cmp "$system/bin/policy" "$system/usr/sbin/policy-rc.d"
    holds ever_ran 'caddy haproxy nginx postgresql prometheus redis-server'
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

# is_refused offered|in_use NAME VERSION MESSAGE
is_refused() {
    new_system
    echo "$3" >"$system/$1/$2"
    setup_exits 1 tests
    grep -F "$4" "$system/said"
    holds installed
    holds usr/sbin
    never_called 'meson setup'
}

every_least_version_is_enforced() {
    local line count=0
    while read -r line; do
        is_refused offered "${line##* }" 0.1-1 "needs ${line%% or later*} or later"
        count=$((count + 1))
    done < <("$BALLAST_SOURCE/tools/setup.sh" --list tests | grep ' or later')
    ((count >= 5))
}

the_builds_least_versions_are_listed() {
    local version
    "$BALLAST_SOURCE/tools/setup.sh" --list ci >"$scratch/list"
    grep -rhoP --include=meson.build "version: '>= *\K[0-9.]+" \
        "$BALLAST_SOURCE"/{meson.build,lib,tools,examples,tests} >"$scratch/versions"
    while read -r version; do
        grep -F " $version or later" "$scratch/list"
    done <"$scratch/versions"
}

new_enough_versions_will_do() {
    new_system
    echo 7.87.0-2 >"$system/offered/libcurl4-openssl-dev"
    echo 0.100.0-1 >"$system/offered/libhiredis-dev"
    echo 0.61.2-1 >"$system/offered/meson"
    echo 1.4.0 >"$system/in_use/meson"
    setup_exits 0
}

an_old_version_is_named_when_nothing_is_missing() {
    new_system
    setup_exits 0
    echo 7.81.0 >"$system/in_use/libcurl"
    setup_exits 1
    grep 'libcurl 7.87 or later.*has 7.81.0' "$system/said"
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
check "so is a PostgreSQL of any version" the_users_own_postgresql_is_left_alone
check "the administrator's start policy stays" the_administrators_policy_stays
check "sudo is for those who are not root" sudo_is_for_those_who_are_not_root
check "without sudo it names the packages" without_sudo_it_names_the_packages
check "a failed update does not stop the install" a_failed_update_does_not_stop_the_install
check "without apt it lists what is needed, and configures" without_apt_it_lists_and_configures
check "a failed configuration says why" a_failed_configuration_says_why
check "every least version is enforced before anything is installed" every_least_version_is_enforced
check "the build's least versions are among them" the_builds_least_versions_are_listed
check "an epoch does not make a version new" \
    is_refused offered libcurl4-openssl-dev 9:7.81.0-1ubuntu1 'has 7.81.0.'
check "an old Meson on PATH is refused" is_refused in_use meson 0.61.2 'Meson 1.0 or later'
check "an old libcurl in use is refused" is_refused in_use libcurl 7.9.8 'libcurl 7.87 or later'
check "the least version will do, as will a newer one of the user's" new_enough_versions_will_do
check "an old version is named when nothing is missing" an_old_version_is_named_when_nothing_is_missing
check "listing and wrong usage change nothing" listing_and_wrong_usage_change_nothing
finish
