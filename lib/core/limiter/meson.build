core_sources += files(
  'limiter.c',
)
