#!/usr/bin/env bash
# Ballast as a Meson subproject from a git URL, and as a source package. To spare a second build,
# hiredis is absent too.
# shellcheck source=tests/install/outside.sh
source "$BALLAST_SOURCE/tests/install/outside.sh"
launch stock "$EXAMPLE_STAND_IN" || exit
make_absent hiredis hiredis/hiredis.h
make_absent ballast ballast-is-not-installed.h
make_absent ballast-core ballast-core-is-not-installed.h
unset "${!GIT_@}"
export GIT_CONFIG_GLOBAL=/dev/null
published=(meson.build meson_options.txt LICENSE include lib tools examples tests)

# A repository of the files as they are now, committed or not.
publish() {
    git init --quiet --initial-branch=main ballast.git
    cp -r "${published[@]/#/$BALLAST_SOURCE/}" "$BALLAST_SOURCE"/.git?* ballast.git
    git -C ballast.git add .
    git -C ballast.git -c user.name=test -c user.email=test@localhost commit --quiet -m Publish
}

builds_from_a_wrap() {
    publish
    mkdir user/subprojects
    cat >user/subprojects/ballast.wrap <<END
[wrap-git]
url = file://$scratch/ballast.git
revision = main

[provide]
dependency_names = ballast, ballast-core
END
    meson setup --buildtype=plain build user
    ninja -C build
}

brings_only_the_libraries() {
    meson introspect --targets build >targets.json
    jq -e '[.[] | select(.subproject) | .type] | unique == ["shared library", "static library"]' \
        targets.json
}

hiredis_is_not_linked() {
    ldd build/full >linked
    grep -F subprojects/ballast/lib/libballast.so linked
    ! grep hiredis linked
}

the_package_holds_every_source() {
    local entry
    meson setup packing ballast.git -Dauto_features=disabled
    meson dist -C packing --no-tests --formats gztar
    mkdir package
    tar -xf packing/meson-dist/ballast-*.tar.gz -C package --strip-components 1
    for entry in "${published[@]}"; do
        diff -r -x __pycache__ "$BALLAST_SOURCE/$entry" "package/$entry"
    done
}

the_whole_project_configures() {
    meson setup whole package -Dcommand=enabled -Dexamples=enabled -Dtests=enabled
}

check "a wrap file builds it" builds_from_a_wrap
check "a program on ballast-core works" core_program_works build/core
check "a program on ballast works" full_program_works build/full
check "it brings only the libraries" brings_only_the_libraries
check "hiredis is not needed" hiredis_is_not_linked
check "the package holds every source" the_package_holds_every_source
check "its command, examples and tests configure without hiredis" the_whole_project_configures
finish
