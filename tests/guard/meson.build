foreach name : ['blame', 'chain', 'gates', 'policy', 'quota', 'run', 'system']
  suites += {'guard' / name: [rule_suite]}
endforeach
suites += {'guard/memory': [rule_suite, failing_allocations]}
if 'quickstart' in examples
  scripts += 'guard/examples'
endif
