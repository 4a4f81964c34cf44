ballast_sources += files(
  'bases.c',
  'bytes.c',
  'headers.c',
  'host.c',
  'idn.c',
  'range.c',
  'reply.c',
  'response.c',
  'retry_after.c',
  'status.c',
  'url.c',
  'verdict.c',
)
