ballast_sources += files(
  'change.c',
  'fingerprint.c',
  'registry.c',
  'reload.c',
  'roster.c',
  'watcher.c',
)
