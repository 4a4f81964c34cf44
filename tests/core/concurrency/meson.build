suites += {
  'core/concurrency/adaptive': [core_suite],
  'core/concurrency/alone': [rule_suite, failing_allocations],
}
