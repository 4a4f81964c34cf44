ballast_sources += files(
  'certificates.c',
  'connection.c',
  'fault.c',
  'poller.c',
  'rinse.c',
  'trust.c',
)
