#!/usr/bin/env bash
# usage: .ci/portable.sh musl|aarch64
# Builds the core for another C library or processor, and runs its suites there.
set -euo pipefail
cd "$(dirname "$0")/.."
target=${1:-}
case $target in
musl)
    compiler=musl-gcc archiver=ar cpu=$(uname -m) emulator=
    ;;
aarch64)
    compiler=aarch64-linux-gnu-gcc archiver=aarch64-linux-gnu-ar cpu=aarch64
    emulator="exe_wrapper = ['qemu-aarch64', '-L', '/usr/aarch64-linux-gnu']"
    ;;
*) echo "usage: .ci/portable.sh musl|aarch64" >&2 && exit 2 ;;
esac
check_source=$PWD/build-ci/check-source
work=$PWD/build-ci/$target

# Debian has no Check for musl, so both targets build it from the source package. apt keeps the
# lists for that here, and the system's own stay as they are.
fetch_check() (
    local here=$check_source.partial codename system
    local own=(-qq -o Dir::Etc::SourceList="$here/sources.list" -o Dir::Etc::SourceParts="$here/none"
        -o Dir::State::Lists="$here/lists" -o Dir::Cache="$here/cache")
    rm -rf "$here"
    mkdir -p "$here"/{none,cache,lists/partial,source}
    cd "$here"
    codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    system=$(sed -n 's/^ID=//p' /etc/os-release)
    # shellcheck disable=SC2016 # apt fills these in
    apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' \
        'Created-By: Packages' "Origin: ${system^}" "Release: $codename" | sort -u >sources.list
    if [[ ! -s sources.list ]]; then
        echo "apt has no package lists for $codename. Run \"apt-get update\" first." >&2
        exit 1
    fi
    apt-get "${own[@]}" update
    apt-get "${own[@]}" source --download-only check
    tar -xf check_*.orig.tar.gz -C source --strip-components=1
    mv source "$check_source"
    rm -rf "$here"
)

# Its configure script would take longer than the suites, to find what every Linux has.
build_check() (
    local has=(-DHAVE_{FORK,SIGACTION,MKSTEMP,PTHREAD,LIBRT,MALLOC,REALLOC,GETPID,GETTIMEOFDAY,GETLINE}
        -DHAVE_{SNPRINTF,VSNPRINTF,{STDINT,STDARG,UNISTD,SYS_TIME,SYS_WAIT}_H}
        -DHAVE_DECL_{ALARM,LOCALTIME_R,STRDUP,STRSIGNAL})
    mkdir -p "$work/check"
    cd "$work/check"
    cp "$check_source"/{src/check.h,check_stdint.h} .
    touch config.h
    "$compiler" -c -w -fPIC "${has[@]}" -I. "$check_source"/src/*.c
    "$archiver" rcs libcheck.a ./*.o
    printf '%s\n' 'Name: Check' 'Description: Check' 'Version: 0' "Cflags: -I$PWD" \
        "Libs: $PWD/libcheck.a -lm -pthread" >check.pc
)

[[ -d $check_source ]] || fetch_check
rm -rf "$work"
build_check

# With no C++ compiler, and no library but that Check, nothing is built but the core and its suites.
cat >"$work/cross.ini" <<END
[binaries]
c = '$compiler'
cpp = 'false'
ar = '$archiver'
pkgconfig = 'pkg-config'
$emulator

[properties]
pkg_config_libdir = '$work/check'

[host_machine]
system = 'linux'
cpu_family = '$cpu'
cpu = '$cpu'
endian = 'little'
END
meson setup --cross-file "$work/cross.ini" -Dwerror=true -Ddebug=false -Doptimization=1 \
    -D{http,fleet,command,examples}=disabled "$work/build" | grep -E 'ERROR|C compiler for the host'
mapfile -t suites < <(meson introspect --tests "$work/build" |
    jq -r '.[].name | select(startswith("core/"))')
tests/support/run_suites.sh "$work/build" "${suites[@]}"
