ballast_sources += files(
  'certificates.c',
  'connection.c',
  'fault.c',
  'rinse.c',
  'socket.c',
  'trust.c',
)
