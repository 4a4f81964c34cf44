core_sources += files(
  'blame.c',
  'chain.c',
  'guard.c',
  'in_flight.c',
  'pace.c',
  'policy.c',
  'rate_trip.c',
  'rules.c',
  'run.c',
)
