command_sources += files('agenda.c', 'figures.c', 'histogram.c', 'scenario.c', 'server.c', 'sim.c')
