command_sources += files('chart.c', 'comparison.c', 'page.c', 'scoreboard.c', 'terminal.c')
