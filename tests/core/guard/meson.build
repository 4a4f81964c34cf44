foreach name : [
  'blame', 'chain', 'endpoints', 'gates', 'hedging', 'injection', 'mixture', 'observers',
  'policy', 'queue', 'quota', 'replicas', 'route_families', 'route_probes', 'run', 'system',
  'tenants', 'tenant_table',
]
  suites += {'core/guard' / name: [rule_suite]}
endforeach
suites += {'core/guard/observe': [rule_suite, declare_dependency(sources: files('../../../lib/core/base/heap.c'))]}
suites += {
  'core/guard/lanes': [rule_suite, declare_dependency(link_args: '-Wl,--wrap=sched_getcpu,--wrap=sysconf')],
}
suites += {'core/guard/memory': [rule_suite, failing_allocations]}
suites += {
  'core/guard/routes': [rule_suite, failing_allocations],
  'core/guard/route_table': [rule_suite, failing_allocations],
  'core/guard/route_outages': [
    rule_suite, failing_allocations,
    declare_dependency(compile_args: '-Wno-missing-field-initializers'),
  ],
}
if 'quickstart' in examples
  scripts += 'core/guard/examples'
endif
