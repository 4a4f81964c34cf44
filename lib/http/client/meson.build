ballast_sources += files(
  'client.c',
  'defaults.c',
  'endpoints.c',
  'handshakes.c',
  'lookup.c',
  'options.c',
  'pool.c',
  'renewal.c',
  'resolver.c',
  'settings.c',
  'spares.c',
)
