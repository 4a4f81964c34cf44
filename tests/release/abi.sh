# shellcheck shell=bash disable=SC2154 # builds.sh and tap.sh set them
# What a compiled program relies on: functions, layouts and constants.

abi_breaks() {
    local library old status
    for library in libballast-core.so libballast.so; do
        old=$builds/released/lib/$library status=0
        abidw "$old" >"$scratch/layouts"
        abidiff --no-default-suppression --suppressions tests/release/private_types.supp \
            --fail-no-debug-info --leaf-changes-only --no-added-syms --no-show-locs \
            "$old" "$builds/$1/lib/$library" >"$scratch/report" || status=$?
        # The two low bits mean that abidiff itself failed.
        ((status % 4 == 0))
        awk -f tests/release/abi_breaks.awk "$scratch/layouts" "$scratch/report"
    done
}

# Macros are in no library, so abidiff cannot see them. The lists that make enums may grow.
macros_of() {
    printf '#include "%s"\n' "$builds/$1"/include/ballast/*.h |
        cc -E -dM -I"$builds/$1/include" - | grep '^#define BALLAST_' |
        grep -vE '^#define (BALLAST_VERSION |\w+\(X\))'
}
