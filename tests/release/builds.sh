# shellcheck shell=bash
# The builds that are compared. Each is installed in $builds/NAME, and kept between runs:
#   released   the release
#   planted    the release, with the breaks of plant.sh
#   current    the checkout
release=cf1a60b
builds=$PWD/build-ci/release
released_source=$builds/released/source
released_build=$builds/released/build

# unpack NAME SCRIPT: the release's source, as the script leaves it.
unpack() {
    local place=$builds/$1 recipe
    recipe=$(echo "$release" && cat "$2")
    [[ -e $place/recipe && $(<"$place/recipe") == "$recipe" ]] && return
    rm -rf "$place"
    mkdir -p "$place/source"
    git archive "$release" | tar -x -C "$place/source"
    env -C "$place/source" "$PWD/$2"
    echo "$recipe" >"$place/recipe"
}

# install_from NAME SOURCE [OPTION...]: builds only what is installed.
install_from() {
    local place=$builds/$1
    if [[ ! -e $place/build/build.ninja ]]; then
        meson setup --prefix="$place" --libdir=lib -Doptimization=0 -Dauto_features=enabled \
            "${@:3}" "$place/build" "$2"
    fi
    ninja -C "$place/build" build.ninja
    meson introspect --installed "$place/build" |
        jq -r --arg in "$place/build/" 'keys[] | select(startswith($in)) | ltrimstr($in)' |
        grep -vE '^(meson-private|lib/cmake)/' | xargs ninja -C "$place/build"
    rm -rf "${place:?}"/{bin,include,lib,share}
    meson install -C "$place/build" --no-rebuild --quiet
}

# build_all PROGRAM...: with those programs of the release.
build_all() {
    local no_programs=(-Dexamples=disabled -Dtests=disabled)
    unpack released tests/release/link_shared.sh
    install_from released "$released_source"
    ninja -C "$released_build" "$@"
    cc tests/release/settings.c -o "$released_build/settings" \
        -I"$builds/released/include" -L"$builds/released/lib" -lballast -lballast-core

    unpack planted tests/release/plant.sh
    install_from planted "$builds/planted/source" "${no_programs[@]}"
    install_from current "$PWD" "${no_programs[@]}"
}

# on BUILD COMMAND...: with that build's shared libraries, and every symbol bound at the start.
on() {
    LD_LIBRARY_PATH=$builds/$1/lib LD_BIND_NOW=1 "${@:2}"
}

# losses DESCRIBE BUILD [ARGUMENT...]: prints the lines that DESCRIBE gives for the release, and not
# for that build.
losses() {
    "$1" released "${@:3}" >"${scratch:?}/before"
    test -s "$scratch/before"
    "$1" "$2" "${@:3}" >"$scratch/after"
    grep -vxFf "$scratch/after" "$scratch/before" || (($? == 1))
}
