core_sources += files(
  'endpoint_list.c',
  'event_log.c',
  'guard_list.c',
  'json.c',
  'prometheus.c',
  'reading.c',
  'sinks.c',
  'status.c',
  'writer.c',
)
