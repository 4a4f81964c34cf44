command_sources += files('simulate.c')
