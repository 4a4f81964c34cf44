if not with_http
  subdir_done()
endif

# Tables leave out the fields that a row does not need.
terse = lenient + '-Wno-missing-field-initializers'
http_needs = [core_suite, servers, ballast_internals]
http_suite = declare_dependency(
  link_with: static_library('rig', 'rig.c', dependencies: http_needs),
  compile_args: terse, dependencies: http_needs,
)

foreach name : [
  'bursts', 'connections', 'download', 'faults', 'hooks', 'loop', 'multiplexing', 'requests',
  'servers', 'spares', 'stale', 'stalls', 'streaming', 'trust',
]
  suites += {'http' / name: [http_suite]}
endforeach
foreach name : ['disk', 'idn', 'redirects', 'statuses']
  suites += {'http' / name: [http_suite]}
endforeach
suites += {'http/blame': [http_suite, rule_suite]}
suites += {'http/memory': [http_suite, failing_allocations]}
stub_resolver = declare_dependency(sources: 'resolver.c')
suites += {'http/dns': [http_suite, stub_resolver], 'http/renewal': [http_suite, stub_resolver]}
suites += {'http/abrupt': [http_suite]}
brotli_encoder = dependency('libbrotlienc')
suites += {'http/compression': [http_suite, rule_suite, brotli_encoder], 'http/proxies': [http_suite]}
