command_sources += files('evidence.c', 'notes.c', 'search.c', 'trials.c', 'tune.c')
