if not (with_command and with_fleet)
  subdir_done()
endif

# What is compared with a peer links the shared libraries, as a user's program does.
benchmarks = {
  'core': [ballast_core_dep],
  'http': [ballast_dep, libcurl],
  'compare': [servers],
  'burst': [servers, ballast_internals, libcurl],
  'waiting': [servers, ballast_internals],
  'overload': [servers, ballast_internals, libcurl, math],
  'replicas': [servers, ballast_internals, math],
  'download': [servers],
  'tenants': [servers, core_internals],
  'settings': [servers, ballast_internals, math],
  'fleet': [redis_server],
  'simulate': [command_internals],
  'tune': [servers, command_internals],
}
programs = [ballast_command]
foreach name, needs : benchmarks
  programs += executable(name, name + '.c', include_directories: test_headers, dependencies: needs)
endforeach
alias_target('benchmarks', programs)
