#!/usr/bin/env bash
# Where libcurl is absent, the default build gives the core.
# shellcheck source=tests/install/outside.sh
source "$BALLAST_SOURCE/tests/install/outside.sh"
make_absent libcurl curl/curl.h

core_builds() {
    meson setup --buildtype=plain build "$BALLAST_SOURCE"
    ninja -C build lib/libballast-core.a examples/quickstart
    build/examples/quickstart
}

only_the_core_installs() {
    install_from "$scratch/build"
    [[ $(ls "$PKG_CONFIG_PATH") == ballast-core.pc ]]
    [[ ! -e $prefix/bin && ! -e $libdir/libballast.so && ! -e $prefix/include/ballast/http.h ]]
    cc -x c -fsyntax-only -I"$prefix/include" "$prefix"/include/ballast/*.h
    # shellcheck disable=SC2046 # pkg-config prints words to split
    cc user/core.c -o core $(pkg-config --cflags --libs ballast-core)
    core_program_works ./core
    # shellcheck disable=SC2046
    c++ -std=c++17 "$BALLAST_SOURCE/examples/inventory.cpp" -o inventory \
        $(pkg-config --cflags --libs ballast-core)
    ./inventory
    cmake_finds COMPONENTS core core_static
    cmake_refuses 'built without HTTP' COMPONENTS ballast
}

check "the core builds" core_builds
check "the core alone is installed, and works" only_the_core_installs
finish
