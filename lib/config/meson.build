ballast_sources += files(
  'arena.c',
  'config.c',
  'document.c',
  'environment.c',
  'files.c',
  'index.c',
  'keys.c',
  'load.c',
  'problems.c',
  'review.c',
  'secrets.c',
  'sections.c',
)
