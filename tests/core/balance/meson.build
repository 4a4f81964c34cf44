suites += {'core/balance/balancer': [rule_suite, failing_allocations]}
