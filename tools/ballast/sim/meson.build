command_sources += files('figures.c', 'scenario.c', 'server.c', 'sim.c')
