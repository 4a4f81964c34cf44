if not with_http
  subdir_done()
endif

foreach name : ['options', 'token_cache']
  suites += {'fleet' / name: [core_suite, ballast_internals]}
endforeach

if not with_fleet
  subdir_done()
endif

redis_server = declare_dependency(
  link_whole: static_library('redis_server', 'redis.c', dependencies: [servers, ballast_internals]),
  dependencies: [servers, ballast_internals],
)
crowd = declare_dependency(
  link_with: static_library('crowd', 'crowd.c', dependencies: [core_suite, servers, ballast_internals]),
)
foreach name : ['bucket', 'joining', 'redirects', 'store']
  suites += {'fleet' / name: [core_suite, redis_server]}
endforeach
suites += {'fleet/memory': [core_suite, redis_server, failing_allocations]}
foreach name : ['cluster', 'outage', 'sentinel', 'sharing', 'tls', 'upsets']
  suites += {'fleet' / name: [crowd, core_suite, redis_server]}
endforeach
suites += {'fleet/lookup': [core_suite, redis_server, declare_dependency(sources: '../http/client/stub_resolver.c')]}
if 'shared_quota' in examples and with_command
  scripts += 'fleet/programs'
endif
