command_sources += files('evidence.c', 'notes.c', 'output.c', 'search.c', 'trials.c', 'tune.c')
