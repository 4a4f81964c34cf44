core_sources += files(
  'event_log.c',
  'json.c',
  'prometheus.c',
  'roll.c',
  'sinks.c',
  'status.c',
  'writer.c',
)
