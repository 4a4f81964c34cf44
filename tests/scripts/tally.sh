#!/usr/bin/env bash
# The count that tests/run.sh ends with, on a small project whose suites go wrong in every way.
# shellcheck source=tests/support/tap.sh
source "$BALLAST_SOURCE/tests/support/tap.sh"
cd "$scratch" || exit

cat >meson.build <<'END'
project('suites')
foreach name, script : {
  'passes': 'echo ok 1; echo ok 2; echo 1..2',
  'fails': 'echo ok 1; echo not ok 2 - sums; echo not ok 3; echo "# 2 + 2 gave 5"; echo 1..3; exit 1',
  'skips': 'echo ok 1; echo "ok 2 # SKIP no nginx"; echo 1..2',
  'skips_all': 'echo "1..0 # SKIP no nginx"',
  'is_killed': 'echo ok 1; echo last words >&2; kill -KILL $$',
  'quits': 'echo ok 1',
  'exits_badly': 'echo ok 1; echo 1..1; exit 23',
}
  test(name, find_program('sh'), args: ['-c', script], protocol: 'tap')
endforeach
test('hangs', find_program('sleep'), args: '60', protocol: 'tap', timeout: 1)
custom_target(
  output: 'built', build_by_default: true, build_always_stale: true,
  command: ['test', '!', '-e', meson.project_source_root() / 'broken'],
)
END
meson setup build >/dev/null

# ends_with STATUS LINE SUITE...
ends_with() {
    local status=0
    "$BALLAST_SOURCE/tests/support/run_suites.sh" build "${@:3}" >said 2>&1 || status=$?
    cat said
    [[ $status == "$1" && $(tail -n 1 said) == "$2" ]]
}

each_mishap_counts_and_is_shown() {
    ends_with 1 '7 passed, 8 failed'
    local text
    for text in 'not ok 2 - sums' '2 + 2 gave 5' 'SKIP no nginx' 'ran no tests' 'last words' \
        'stopped early' 'exit status 23' 'timed out'; do
        grep -F "$text" said
    done
}

a_failed_build_fails_every_suite() {
    touch broken
    ends_with 1 '0 passed, 8 failed'
}

check "single tests are counted" ends_with 0 '2 passed, 0 failed' passes
check "a failure, skip, crash or hang counts, and is shown" each_mishap_counts_and_is_shown
check "running nothing is a failure" ends_with 1 '0 passed, 8 failed' --suite none
check "a failed build fails every suite" a_failed_build_fails_every_suite
finish
