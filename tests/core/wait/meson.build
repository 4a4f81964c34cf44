suites += {'core/wait/wait': [core_suite]}
