suites += {'limiter/limiter': [rule_suite]}
