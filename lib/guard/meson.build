core_sources += files(
  'chain.c',
  'guard.c',
  'policy.c',
  'rate_trip.c',
  'rules.c',
  'run.c',
)
