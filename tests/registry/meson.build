if not with_http
  subdir_done()
endif

foreach name : ['certificates', 'mixed', 'reload', 'watch']
  suites += {'registry' / name: [config_suite]}
endforeach
suites += {'registry/unused': [config_suite, failing_allocations]}
suites += {'registry/clients': [config_suite, servers]}
if with_command and 'retuned' in examples
  scripts += 'registry/retuned'
endif
if with_command and with_fleet
  suites += {'registry/sharing': [config_suite, redis_server, command_internals]}
endif
