ballast_sources += files(
  'job.c',
  'loop.c',
  'mailbox.c',
  'poller.c',
  'pools.c',
)
