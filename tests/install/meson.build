# A user's program cannot link libraries that were built with a sanitizer.
if get_option('b_sanitize') != 'none'
  subdir_done()
endif

scripts += ['install/without_libcurl']
if with_command and 'stand_in' in examples
  scripts += ['install/installed', 'install/subproject']
  test_needs += [core_static, core_shared, ballast_static, ballast_shared]
endif
