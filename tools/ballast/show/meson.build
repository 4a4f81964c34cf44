command_sources += files('chart.c', 'comparison.c', 'page.c', 'terminal.c')
