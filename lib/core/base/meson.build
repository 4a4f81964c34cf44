base_sources = files(
  'alarm.c',
  'fail.c',
  'fields.c',
  'mutex.c',
  'platform.c',
  'random.c',
  'tally.c',
  'units.c',
  'utf8.c',
  'window.c',
)

# These have public functions, so only the core has them.
core_sources += files('cancel.c', 'clock.c')
