suites += {'core/breaker/breaker': [rule_suite]}
