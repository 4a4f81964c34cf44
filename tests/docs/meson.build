scripts += ['docs/links']

# A user's program cannot link libraries that were built with a sanitizer.
if with_command and 'stand_in' in examples and get_option('b_sanitize') == 'none'
  scripts += ['docs/programs']
endif
