command_sources += files('histogram.c', 'text.c')
