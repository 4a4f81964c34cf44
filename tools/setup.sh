#!/usr/bin/env bash
# Installs the system packages that are missing, and configures the build.
set -euo pipefail

usage() {
    cat <<'END'
usage: tools/setup.sh [--list] [SET]

SET says what you want to do:
  build   build the libraries and the command (the default)
  demo    run examples/demo.sh
  tests   run tests/run.sh
  bench   run the benchmarks
  ci      run .ci/run

On Debian and Ubuntu it installs the missing packages with apt. It then configures the folder
build/, or the one that $BALLAST_BUILD names. With --list it only prints what SET needs.
END
}

# A group, a Debian package (or several that would each do, joined by |), and what it is.
# A package may be a pattern. "N or later" in that is enforced.
packages() {
    cat <<'END'
base      gcc                        a C11 compiler
base      libc6-dev                  the C library's headers
base      meson                      Meson 1.0 or later
base      ninja-build                Ninja 1.11 or later
base      pkgconf|pkg-config         pkg-config
base      libcurl4-openssl-dev|libcurl4-gnutls-dev  libcurl 7.87 or later, with headers
base      libyaml-dev                libyaml, with headers
base      libssl-dev                 OpenSSL 1.1.1 or later, with headers
base      zlib1g-dev                 zlib, with headers
base      libbrotli-dev              Brotli, with headers
base      libzstd-dev                Zstandard, with headers
product   libjansson-dev             Jansson, with headers
product   libhiredis-dev             hiredis 0.14 or later, with headers
demo      libmicrohttpd-dev          libmicrohttpd 0.9.71 or later, with headers
tests     check                      the Check test framework
tests     locales                    localedef and the sources of locales
tests     libuv1-dev                 libuv, with headers
tests     nginx-light                nginx
tests     haproxy                    HAProxy
tests     caddy                      Caddy
tests     python3-httpbin            httpbin, for /usr/bin/python3
tests     python3-fastapi            FastAPI, for /usr/bin/python3
tests     python3-uvicorn            uvicorn, for /usr/bin/python3
tests     python3-h2                 h2, for /usr/bin/python3
tests     prometheus                 Prometheus and promtool
tests     redis-server               Redis
tests     postgresql|postgresql-[0-9][0-9]  the PostgreSQL server
tests     libpq-dev                  libpq, with headers
tests     openssl                    the openssl command
tests     cmake                      CMake
tests     g++                        a C++ compiler
tests     git                        Git
tests     curl                       the curl command
tests     jq                         jq
tests     groff-base                 groff, to check the man page
bench     golang-go                  Go
bench     golang-golang-x-time-dev   Go's x/time
bench     golang-github-juju-ratelimit-dev              Go's juju/ratelimit
bench     golang-gopkg-eapache-go-resiliency.v1-dev     Go's eapache/go-resiliency
bench     golang-github-hashicorp-go-retryablehttp-dev  Go's go-retryablehttp
ci        clang                      Clang
ci        libclang-rt-dev            Clang's sanitizers and libFuzzer
ci        llvm                       llvm-symbolizer
ci        clang-format               clang-format
ci        clang-tidy                 clang-tidy
ci        shellcheck                 ShellCheck
ci        mypy                       mypy
ci        bubblewrap                 bubblewrap
ci        gcovr                      gcovr
ci        abigail-tools              abidiff
ci        musl-tools                 musl-gcc
ci        gcc-aarch64-linux-gnu      a C compiler for aarch64
ci        libc6-dev-arm64-cross      the C library for aarch64
ci        qemu-user                  qemu-aarch64
END
}

declare -A groups_of=(
    [build]='base product'
    [demo]='base demo'
    [tests]='base product demo tests'
    [bench]='base product demo tests bench'
    [ci]='base product demo tests bench ci'
)

# Servers that start and enable themselves when installed, by the package that brings each.
declare -A server_of=(
    [nginx-light]=nginx
    [haproxy]=haproxy
    [caddy]=caddy
    [postgresql]=postgresql
    [prometheus]=prometheus
    [redis-server]=redis-server
)

# How to ask for the version that the build would use, which need not be the package's.
declare -A version_query_of=(
    [meson]='meson --version'
    [ninja-build]='ninja --version'
    [libcurl4-openssl-dev]='pkg-config --modversion libcurl'
    [libssl-dev]='pkg-config --modversion openssl'
    [libhiredis-dev]='pkg-config --modversion hiredis'
    [libmicrohttpd-dev]='pkg-config --modversion libmicrohttpd'
)

root=${DPKG_ROOT:-}
start_policy=$root/usr/sbin/policy-rc.d
wrote_start_policy=false
new_servers=()

# Prints "PACKAGE DESCRIPTION" for all that a set needs.
needed_for() {
    local group rest
    while read -r group rest; do
        if [[ " ${groups_of[$1]} " == *" $group "* ]]; then
            echo "$rest"
        fi
    done < <(packages)
}

list() {
    local names what
    while read -r names what; do
        printf '  %-45s %s\n' "$what" "${names%%|*}"
    done < <(needed_for "$1")
}

any_installed() {
    local name
    for name in ${1//|/ }; do
        [[ " $(dpkg-query -W -f '${db:Status-Status} ' "$name" 2>/dev/null)" == *' installed '* ]] &&
            return
    done
    return 1
}

# Prints the version that is in use, or else the one that apt has installed or would install.
version_of() {
    ${version_query_of[$1]:-false} 2>/dev/null && return
    LC_ALL=C apt-cache policy "$1" 2>/dev/null |
        sed -nE '/^ *(Installed|Candidate): ([0-9]+:)?([0-9.]*[0-9]).*/ { s//\3/p; q }' || true
}

refuse_old_versions() {
    local names what version too_old=()
    while read -r names what; do
        [[ $what =~ ^.*\ ([0-9.]+)\ or\ later ]] || continue
        version=$(version_of "${names%%|*}")
        if [[ $version ]] && ! printf '%s\n' "${BASH_REMATCH[1]}" "$version" | sort -CV; then
            too_old+=("Ballast needs ${BASH_REMATCH[0]}, and this system has $version.")
        fi
    done < <(needed_for "$1")
    ((${#too_old[@]})) || return 0

    printf '%s\n' "${too_old[@]}" \
        "Upgrade the system (Debian 12 will do), or put newer ones on PATH or PKG_CONFIG_PATH." >&2
    exit 1
}

as_root() {
    if (($(id -u) == 0)); then
        "$@"
    else
        sudo "$@"
    fi
}

# Package scripts ask policy-rc.d before they start a service. A policy that is there already is
# the administrator's, and stays.
forbid_new_servers() {
    [[ -e $start_policy || -L $start_policy ]] && return
    wrote_start_policy=true
    as_root tee "$start_policy" >/dev/null <<END
#!/bin/sh
# Written by Ballast's tools/setup.sh for the length of one install. It is safe to remove.
for word; do
    case " ${new_servers[*]} " in *" \${word%.service} "*) exit 101 ;; esac
done
END
    as_root chmod 755 "$start_policy"
}

# The stop is for a server that the administrator's own policy let start.
retire_new_servers() {
    local server
    for server in "${new_servers[@]}"; do
        [[ -e $root/etc/init.d/$server || -e $root/lib/systemd/system/$server.service ]] ||
            any_installed "$server" || continue
        echo "Leaving $server stopped and disabled: the tests start their own."
        as_root invoke-rc.d --quiet "$server" stop || true
        if command -v systemctl >/dev/null; then
            as_root systemctl --quiet disable "$server" || echo "Could not disable $server." >&2
        fi
        if [[ -e $root/etc/init.d/$server ]]; then
            as_root update-rc.d "$server" disable || echo "Could not disable $server." >&2
        fi
    done
    if $wrote_start_policy; then
        as_root rm -f "$start_policy"
    fi
}

apt_get() {
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120 \
        -o Dpkg::Use-Pty=0 "$@" </dev/null
}

apt_install() (
    local package server
    for package; do
        server=${server_of[$package]:-}
        if [[ $server ]] && ! any_installed "$server"; then
            new_servers+=("$server")
        fi
    done
    if ((${#new_servers[@]})); then
        trap retire_new_servers EXIT
        forbid_new_servers
    fi
    apt_get install -y --no-install-recommends --no-remove "$@"
)

install_missing() {
    local names missing=()
    while read -r names _; do
        any_installed "$names" || missing+=("${names%%|*}")
    done < <(needed_for "$1")
    ((${#missing[@]})) || return 0

    if (($(id -u) != 0)) && ! command -v sudo >/dev/null; then
        echo "These packages are missing, and there is no sudo. Run \"tools/setup.sh $1\" as root," \
            "or have them installed: ${missing[*]}" >&2
        exit 1
    fi
    # One broken source fails the update, and need not fail the install.
    apt_get update || true
    refuse_old_versions "$1"
    echo "Installing with apt: ${missing[*]}"
    apt_install "${missing[@]}"
}

configure() {
    local build=${BALLAST_BUILD:-build} log options=(-Dhttp=enabled)
    # With every feature required, a missing library is an error and not a test that never ran.
    if [[ ${groups_of[$1]} == *tests* ]]; then
        options+=(-Dfleet=enabled -Dcommand=enabled -Dexamples=enabled -Dtests=enabled)
    fi
    # A folder that is there already looks again for what it did not find.
    if [[ -e $build/build.ninja ]]; then
        options+=(--reconfigure)
    fi
    if ! log=$(meson setup "${options[@]}" "$build" 2>&1); then
        printf '%s\n\nCould not configure %s. "tools/setup.sh --list %s" says what it needs.\n' \
            "$(tail -n 15 <<<"$log")" "$build" "$1" >&2
        exit 1
    fi
    ninja -C "$build" -t restat build.ninja # or Ninja would configure it once more, aloud
    echo "Configured $build."
}

main() {
    local only_list=false
    case ${1:-} in
    -h | --help) usage && exit ;;
    --list) only_list=true && shift ;;
    esac
    local set=${1:-build}
    if (($# > 1)) || [[ ! ${groups_of[$set]:-} ]]; then
        printf '"%s" is not a set.\n\n%s\n' "$*" "$(usage)" >&2
        exit 2
    fi
    if $only_list; then
        list "$set"
        exit
    fi

    cd "$(dirname "$0")/.."
    if command -v apt-get >/dev/null && command -v dpkg-query >/dev/null; then
        install_missing "$set"
    else
        echo "This system has no apt, so nothing is installed. It needs these (with Debian's names):"
        list "$set"
    fi
    refuse_old_versions "$set"
    configure "$set"
}

main "$@"
