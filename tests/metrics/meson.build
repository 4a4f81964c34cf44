suites += {'metrics/snapshot': [rule_suite]}
