command_sources += files('figures.c', 'histogram.c', 'scenario.c', 'server.c', 'sim.c')
