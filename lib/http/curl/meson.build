ballast_sources += files(
  'certificates.c',
  'connection.c',
  'fault.c',
  'log_line.c',
  'poller.c',
  'rinse.c',
  'trust.c',
)
