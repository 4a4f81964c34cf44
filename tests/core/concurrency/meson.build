suites += {
  'core/concurrency/adaptive': [core_suite],
  'core/concurrency/alone': [rule_suite, failing_allocations],
  'core/concurrency/shedding': [core_suite],
}
