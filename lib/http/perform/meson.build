ballast_sources += files(
  'caches.c',
  'judge.c',
  'perform.c',
  'relay.c',
  'sends.c',
  'timers.c',
  'transfer.c',
)
