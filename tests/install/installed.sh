#!/usr/bin/env bash
# What `meson install` gives, and its use through pkg-config and CMake.
# shellcheck disable=SC2046 # pkg-config prints words to split
# shellcheck source=tests/install/outside.sh
source "$BALLAST_SOURCE/tests/install/outside.sh"
install_from "$BALLAST_BUILT" || exit
launch stock "$EXAMPLE_STAND_IN" || exit

headers_are_the_public_ones() {
    diff -r "$BALLAST_SOURCE/include/ballast" "$prefix/include/ballast"
    [[ $(ls "$prefix/include") == ballast ]]
}

each_header_compiles_alone() {
    "$@" -Wall -Wextra -Wpedantic -Werror -fsyntax-only -I"$prefix/include" "$prefix"/include/ballast/*.h
}

exported_by() {
    nm --dynamic --defined-only "$@" | awk 'NF == 3 && $2 != "A" { sub(/@.*/, ""); print $3 }' | sort
}

declared() {
    printf '#include "%s"\n' "$prefix"/include/ballast/*.h >all.c
    gcc -fsyntax-only -aux-info all.txt -I"$prefix/include" all.c
    sed -nE 's|^/\* \S*/include/ballast/\S* \*/ extern [^(]*\b(\w+) \(.*|\1|p' all.txt | sort -u
}

exports_are_what_the_headers_declare() {
    declared >declared.txt
    grep -x ballast_guard_run declared.txt
    diff declared.txt <(exported_by "$libdir"/libballast{,-core}.so)
}

every_name_has_the_prefix() {
    nm --extern-only --defined-only "$libdir"/libballast{,-core}.a | awk 'NF == 3 { print $3 }' >names
    exported_by "$libdir"/libballast{,-core}.so >>names
    grep -q ballast_http_get names
    ! grep -v ^ballast_ names
}

core_needs_only_libc() {
    readelf --dynamic "$libdir/libballast-core.so" >dynamic
    ! grep NEEDED dynamic | grep -vE '\[(libc|libpthread|ld-linux[^.]*)\.so'
}

# Programs built against 0.1 ask the loader for these names.
sonames_stay() {
    readelf --dynamic "$libdir/libballast-core.so" | grep -F 'soname: [libballast-core.so.0]'
    readelf --dynamic "$libdir/libballast.so" | grep -F 'soname: [libballast.so.0]'
}

versions_agree() {
    local version
    version=$(pkg-config --modversion ballast)
    [[ $(pkg-config --modversion ballast-core) == "$version" ]]
    grep -Fx "#define BALLAST_VERSION \"$version\"" "$prefix/include/ballast/base.h"
    "$prefix/bin/ballast" --version | grep -F "$version"
    grep -F "\"Ballast $version\"" "$prefix/share/man/man1/ballast.1"
}

command_has_its_manual_and_completion() {
    test -s "$prefix/share/man/man1/ballast.1"
    test -s "$prefix/share/bash-completion/completions/ballast"
}

command_fetches() {
    [[ $(LD_LIBRARY_PATH='' "$prefix/bin/ballast" fetch "${stock:?}") == '{"in_stock": 12}' ]]
}

# links_shared PROGRAM PACKAGE
links_shared() {
    cc "user/$1.c" -o shared $(pkg-config --cflags --libs "$2")
    ldd shared | grep -F "$libdir/lib$2.so"
    "$1_program_works" ./shared
}

core_links_fully_static() {
    cc -static user/core.c -o static $(pkg-config --static --cflags --libs ballast-core)
    core_program_works ./static
}

# The whole archives go in, so that what any part of them needs must be in the pkg-config files.
ballast_links_static() {
    cc user/full.c -o static $(pkg-config --cflags ballast) \
        -Wl,-Bstatic,--whole-archive $(pkg-config --libs ballast) -Wl,--no-whole-archive,-Bdynamic \
        $(pkg-config --libs $(pkg-config --print-requires-private ballast)) -pthread
    [[ $(ldd static) != *libballast* ]]
    full_program_works ./static
}

# From a copy in another place, with neither pkg-config nor the loader told where it is.
cmake_links_every_target() {
    unset PKG_CONFIG_PATH LD_LIBRARY_PATH
    cp -a "$prefix" 'moved here'
    cmake -S user -B cmake -G Ninja -DCMAKE_PREFIX_PATH="$scratch/moved here"
    cmake --build cmake
    grep -F 'moved here/include' cmake/build.ninja
    [[ $(ldd cmake/full) == *'moved here/'*libballast.so* && $(ldd cmake/core) != *libcurl* ]]
    [[ $(ldd cmake/core_static cmake/full_static) != *libballast* ]]
    core_program_works cmake/core
    core_program_works cmake/core_static
    full_program_works cmake/full
    full_program_works cmake/full_static
    [[ $(cmake/indirect) == answered ]]
}

cmake_checks_the_version() {
    local version
    version=$(pkg-config --modversion ballast)
    cmake_finds "$version" EXACT
    cmake_finds "0.0.1...$version"
    cmake_refuses "version: $version" 0.0.1 EXACT
    cmake_refuses "version: $version" "0.0.1...<$version"
    cmake_refuses "version: $version" "${version%%.*}.999"
}

cmake_names_what_is_missing() {
    cmake_refuses 'has no component "htp"' COMPONENTS htp
    PKG_CONFIG_LIBDIR=$scratch cmake_refuses 'must find all of: libcurl' COMPONENTS ballast_static
    PKG_CONFIG_LIBDIR=$scratch cmake_finds COMPONENTS ballast OPTIONAL_COMPONENTS ballast_static
}

check "the headers are the public ones" headers_are_the_public_ones
check "each header compiles alone as C11" each_header_compiles_alone cc -x c -std=c11
check "each header compiles alone as C++11" each_header_compiles_alone c++ -x c++ -std=c++11
check "the exports are what the headers declare" exports_are_what_the_headers_declare
check "every name in the libraries starts with ballast_" every_name_has_the_prefix
check "the core needs only libc" core_needs_only_libc
check "the sonames are those of 0.1" sonames_stay
check "the header, the command, its manual and pkg-config give one version" versions_agree
check "the installed command fetches" command_fetches
check "it has its manual and completion" command_has_its_manual_and_completion
check "ballast-core links shared" links_shared core ballast-core
check "ballast links shared" links_shared full ballast
check "ballast-core links into a static program" core_links_fully_static
check "ballast links static" ballast_links_static
check "CMake links every target of an install that was moved" cmake_links_every_target
check "CMake checks the version" cmake_checks_the_version
check "CMake names a component that is missing" cmake_names_what_is_missing
finish
