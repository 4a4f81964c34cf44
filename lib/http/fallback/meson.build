ballast_sources += files(
  'fallback.c',
  'stale.c',
)
