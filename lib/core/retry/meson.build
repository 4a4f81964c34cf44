core_sources += files(
  'backoff.c',
  'retrier.c',
)
