suites += {'time/clock': [rule_suite]}
