command_sources += files('fetch.c', 'calls.c', 'options.c', 'print.c', 'progress.c', 'routes.c')
