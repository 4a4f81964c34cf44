locale = custom_target(
  output: 'tr_TR',
  command: [find_program('localedef'), '-i', 'tr_TR', '-f', 'ISO-8859-9', '@OUTPUT@'],
)
test_needs += locale
suites += {
  'core/base/clock': [rule_suite],
  'core/base/entropy': [rule_suite, declare_dependency(link_args: '-Wl,--wrap=getentropy')],
  'core/base/fork': [rule_suite],
  'core/base/heap': [core_suite],
  'core/base/siphash': [core_suite],
  'core/base/window': [core_suite],
  'core/base/settings': [
    core_suite,
    declare_dependency(compile_args: '-DLOCALE_FOLDER="@0@"'.format(meson.current_build_dir())),
  ],
}
