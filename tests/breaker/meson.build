suites += {'breaker/breaker': [rule_suite]}
