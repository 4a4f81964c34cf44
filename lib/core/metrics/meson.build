core_sources += files(
  'alerts.c',
  'latency.c',
  'metrics.c',
  'names.c',
)
