suites += {'core/metrics/snapshot': [rule_suite]}
