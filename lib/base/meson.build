base_sources = files(
  'alarm.c',
  'fail.c',
  'fields.c',
  'mutex.c',
  'platform.c',
  'random.c',
  'tally.c',
  'units.c',
  'unnamed_file.c',
  'utf8.c',
  'window.c',
)
