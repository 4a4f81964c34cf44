suites += {'core/retry/retrier': [rule_suite]}
