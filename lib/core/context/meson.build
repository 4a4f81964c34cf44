core_sources += files(
  'context.c',
  'failure.c',
  'trace.c',
)

# The HTTP client needs it too.
base_sources += files('timeout.c')
