command_sources += files(
  'digest.c', 'formats.c', 'layout.c', 'line.c', 'load.c', 'log_format.c', 'options.c', 'read.c',
  'upstreams.c', 'value.c', 'wrapper.c',
)
