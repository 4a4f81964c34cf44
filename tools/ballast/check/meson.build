command_sources += files('check.c', 'json.c', 'text.c')
