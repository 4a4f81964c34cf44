ballast_sources += files(
  'certificate_cache.c',
  'change.c',
  'dependency_set.c',
  'entry.c',
  'fingerprint.c',
  'open.c',
  'registry.c',
  'reload.c',
  'watcher.c',
)
