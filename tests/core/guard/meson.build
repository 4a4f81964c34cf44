foreach name : [
  'blame', 'chain', 'endpoints', 'gates', 'hedging', 'policy', 'queue', 'quota', 'replicas',
  'run', 'system', 'tenants', 'tenant_table',
]
  suites += {'core/guard' / name: [rule_suite]}
endforeach
suites += {'core/guard/memory': [rule_suite, failing_allocations]}
if 'quickstart' in examples
  scripts += 'core/guard/examples'
endif
