if not with_command
  subdir_done()
endif
suites += {
  'command/fetch/command': [core_suite, servers, jansson, libcurl],
  'command/simulate/model': [core_suite, command_internals],
  'command/simulate/promises': [core_suite, command_internals],
  'command/simulate/reality': [core_suite, command_internals, servers],
  'command/tune/trace': [core_suite, command_internals],
  'command/tune/formats': [core_suite, command_internals],
  'command/tune/proxies': [core_suite, command_internals, servers],
}
scripts += ['command/simulate/command', 'command/tune/command', 'command/tune/logs']

# Debian has no Traefik, so only .ci/conda_forge.sh runs this one.
executable('traefik_logs', 'tune/traefik.c', dependencies: [core_suite, command_internals, servers])
