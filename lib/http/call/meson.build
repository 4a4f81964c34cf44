ballast_sources += files(
  'call.c',
  'classify.c',
  'draft.c',
  'hooks.c',
  'link.c',
  'onward.c',
  'redirect.c',
  'stop.c',
  'timeouts.c',
)
