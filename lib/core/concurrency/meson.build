core_sources += files(
  'adaptive.c',
  'alone.c',
  'concurrency.c',
  'queue.c',
  'shedding.c',
)
