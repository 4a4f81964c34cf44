if not with_http
  subdir_done()
endif

# Tables leave out the fields that a row does not need.
terse = lenient + '-Wno-missing-field-initializers'
http_needs = [core_suite, servers, ballast_internals]
http_suite = declare_dependency(
  link_with: static_library('rig', 'rig.c', 'perform/program.c', dependencies: http_needs),
  compile_args: terse, dependencies: http_needs,
)

foreach name : [
  'body/disk',
  'body/download',
  'body/streaming',
  'call/defaults',
  'call/hooks',
  'call/onward',
  'call/queue',
  'call/redirects',
  'call/requests',
  'call/routes',
  'call/rollout',
  'call/stalls',
  'call/statuses',
  'call/token',
  'client/bursts',
  'client/connections',
  'client/multiplexing',
  'client/rolling',
  'client/spares',
  'curl/trust',
  'fallback/stale',
  'loop/loop',
  'message/idn',
  'message/text',
  'perform/replies',
  'perform/writes',
  'transfer/abrupt',
  'transfer/faults',
  'transfer/proxies',
  'transfer/servers',
]
  suites += {'http' / name: [http_suite]}
endforeach

stub_resolver = declare_dependency(sources: 'client/stub_resolver.c')
suites += {
  'http/body/compression': [http_suite, rule_suite, dependency('libbrotlienc')],
  'http/body/form': [http_suite, dependency('jansson')],
  'http/call/blame': [http_suite, rule_suite],
  'http/call/memory': [http_suite, failing_allocations],
  'http/perform/handles': [http_suite, stub_resolver, failing_allocations],
  'http/transfer/hedging': [http_suite, failing_allocations],
  'http/client/addresses': [http_suite, stub_resolver],
  'http/client/dns': [http_suite, stub_resolver],
  'http/client/memory': [http_suite, stub_resolver, failing_allocations],
  'http/client/renewal': [http_suite, stub_resolver],
  'http/client/replicas': [http_suite, stub_resolver],
}
