# These run no C code for a sanitizer to watch.
if get_option('b_sanitize') != 'none'
  subdir_done()
endif

scripts += ['scripts/includes', 'scripts/setup', 'scripts/tally']
if with_command and with_fleet and wants['examples'].enabled()
  scripts += 'scripts/listed'
endif
