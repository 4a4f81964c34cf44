ballast_sources += files(
  'call.c',
  'classify.c',
  'draft.c',
  'link.c',
  'redirect.c',
  'stop.c',
  'timeouts.c',
)
