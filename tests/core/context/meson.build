# Tables leave out the fields that a row does not need.
terse_rows = declare_dependency(compile_args: '-Wno-missing-field-initializers')
suites += {
  'core/context/failure': [core_suite],
  'core/context/headers': [core_suite],
  'core/context/shedding': [rule_suite, terse_rows],
}
