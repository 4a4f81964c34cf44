ballast_sources += files(
  'client.c',
  'handshakes.c',
  'options.c',
  'pool.c',
  'renewal.c',
  'settings.c',
  'spares.c',
)
