suites += {'core/concurrency/alone': [rule_suite, failing_allocations]}
