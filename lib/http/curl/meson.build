ballast_sources += files(
  'certificates.c',
  'connection.c',
  'fault.c',
  'poller.c',
  'rinse.c',
  'socket.c',
  'trust.c',
)
