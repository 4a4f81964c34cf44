command_sources += files(
  'calls.c',
  'fetch.c',
  'form.c',
  'options.c',
  'print.c',
  'progress.c',
  'routes.c',
)
