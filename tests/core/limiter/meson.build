suites += {'core/limiter/limiter': [rule_suite]}
