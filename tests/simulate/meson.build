if not with_command
  subdir_done()
endif
suites += {
  'simulate/model': [core_suite, command_internals],
  'simulate/reality': [core_suite, command_internals, servers],
}
scripts += 'simulate/command'
