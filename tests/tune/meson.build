if not with_command
  subdir_done()
endif
suites += {
  'tune/trace': [core_suite, command_internals],
  'tune/nginx': [core_suite, command_internals, servers],
}
scripts += 'tune/command'
