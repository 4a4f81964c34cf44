ballast_sources += files(
  'attempt.c',
  'call.c',
  'draft.c',
  'redirect.c',
  'timeouts.c',
  'verdict.c',
)
