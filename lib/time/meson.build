core_sources += files(
  'cancel.c',
  'clock.c',
)
