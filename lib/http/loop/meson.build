ballast_sources += files(
  'job.c',
  'loop.c',
  'mailbox.c',
  'pools.c',
  'prefetch.c',
)
