command_sources += files('digest.c', 'line.c', 'options.c', 'read.c', 'value.c')
