command_sources += files('evidence.c', 'search.c', 'trials.c', 'tune.c')
