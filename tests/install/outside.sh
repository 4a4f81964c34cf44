# shellcheck shell=bash
# For tests that use Ballast from outside the checkout. They work in $scratch, where user/ holds a
# user's programs.
# shellcheck source=tests/support/tap.sh
source "$BALLAST_SOURCE/tests/support/tap.sh"
# shellcheck source=examples/support/launch.sh
source "$BALLAST_SOURCE/examples/support/launch.sh"
unset LD_LIBRARY_PATH # Meson points it at the checkout's own libraries
cp -r "$BALLAST_SOURCE/tests/install/user" "$scratch"
cd "$scratch" || exit

# install_from BUILD: installs under $prefix, where pkg-config and the loader then look.
install_from() {
    # Meson logs an install in the build folder, for `ninja uninstall`. The user's log must stay.
    mkdir -p shadow/meson-logs
    cp -r "$1/meson-private" shadow
    find "$1" -mindepth 1 -maxdepth 1 ! -name 'meson-*' -exec ln -s -t shadow {} +
    meson install -C shadow --no-rebuild --quiet --destdir "$scratch/staged" || return

    local core_pc
    core_pc=$(find "$scratch/staged" -name ballast-core.pc)
    export PKG_CONFIG_PATH=${core_pc%/*}
    sed -i "s|^prefix=|&$scratch/staged|" "$PKG_CONFIG_PATH"/*.pc
    prefix=$(pkg-config --variable=prefix ballast-core)
    libdir=$(pkg-config --variable=libdir ballast-core)
    export prefix LD_LIBRARY_PATH=$libdir
}

# cmake_finds ARGUMENT...: whether find_package(Ballast ARGUMENT...) does. What it says goes to ./said.
cmake_finds() {
    local project
    project=$(mktemp -d -p "$scratch")
    printf '%s\n' 'cmake_minimum_required(VERSION 3.19)' 'project(probe NONE)' \
        "find_package(Ballast $* REQUIRED)" >"$project/CMakeLists.txt"
    cmake -S "$project" -B "$project/build" -G Ninja -DBallast_DIR="$libdir/cmake/Ballast" \
        -DCMAKE_FIND_USE_{CMAKE_SYSTEM,SYSTEM_ENVIRONMENT}_PATH=OFF \
        -DCMAKE_MAKE_PROGRAM="$(command -v ninja)" 2>&1 | tr -s ' \n' ' ' | tee said
}

# cmake_refuses TEXT ARGUMENT...
cmake_refuses() {
    ! cmake_finds "${@:2}" && grep -F "$1" said
}

core_program_works() {
    [[ $("$1") == 'ok after 2 attempts' ]]
}

full_program_works() {
    [[ $("$1" "${stock:?}") == 'ok {"in_stock": 12}' ]]
}

# make_absent PKG_CONFIG_NAME HEADER: the builds that follow can neither find nor include it.
make_absent() {
    local place=$scratch/absent
    mkdir -p "$(dirname "$place/include/$2")"
    echo "#error $1 is absent" >"$place/include/$2"
    echo "$1" >>"$place/names"
    cat >"$place/pkg-config" <<END
#!/bin/sh
printf '%s\n' "\$@" | grep -qxFf "$place/names" && exit 1
exec pkg-config "\$@"
END
    chmod +x "$place/pkg-config"
    # Meson asks CMake when pkg-config finds nothing.
    export PKG_CONFIG=$place/pkg-config CMAKE=$place/no-cmake CPATH=$place/include
}
