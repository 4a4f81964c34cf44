core_sources += files(
  'breaker.c',
  'options.c',
)
