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
foreach name : ['bucket', 'joining', 'store']
  suites += {'fleet' / name: [core_suite, redis_server]}
endforeach
suites += {'fleet/memory': [core_suite, redis_server, failing_allocations]}
foreach name : ['outage', 'sharing', 'upsets']
  suites += {'fleet' / name: [crowd, core_suite, redis_server]}
endforeach
if with_fleet_tls
  suites += {'fleet/tls': [core_suite, redis_server]}
endif
if 'shared_quota' in examples and with_command
  scripts += 'fleet/programs'
endif
