base_sources = files(
  'alarm.c',
  'condition.c',
  'fail.c',
  'fields.c',
  'file.c',
  'heap.c',
  'map.c',
  'mutex.c',
  'name.c',
  'platform.c',
  'random.c',
  'siphash.c',
  'tally.c',
  'units.c',
  'utf8.c',
  'window.c',
)

# These have public functions, so only the core has them.
core_sources += files('cancel.c', 'clock.c')
