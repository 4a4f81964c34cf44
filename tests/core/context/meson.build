suites += {
  'core/context/failure': [core_suite],
  'core/context/headers': [core_suite],
}
