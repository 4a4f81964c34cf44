suites += {'retry/retrier': [rule_suite]}
