command_sources += files(
  'calls.c',
  'fetch.c',
  'form.c',
  'options.c',
  'output.c',
  'print.c',
  'progress.c',
  'routes.c',
)
